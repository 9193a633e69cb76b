use std::{
    io::{ErrorKind, Read, Write},
    net::{Shutdown, TcpStream},
    thread,
    time::Duration,
};

use crate::support::{
    FOREVER, eventually,
    receiver::Receiver,
    server::{SHOP_KEY, Server, raw_order, stock},
};

/// All that the server says before it closes the connection.
fn read_until_closed(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    if let Err(error) = stream.read_to_end(&mut bytes) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
    String::from_utf8(bytes).unwrap()
}

fn status_line(stream: &mut TcpStream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).unwrap();
    String::from_utf8(line.into()).unwrap()
}

#[test]
fn a_client_that_hangs_up_changes_nothing() {
    let server = Server::start();
    let sale = server.sale(&stock(100));
    for n in 0..50 {
        drop(server.send_raw(&raw_order(&format!("whole{n}"))));
        drop(server.send_raw(raw_order(&format!("cut{n}")).strip_suffix('}').unwrap()));
    }
    eventually(|| sale.levels() == [50, 0, 50]);
    assert!(sale.order_ids("").iter().all(|id| id.starts_with("whole")));
    sale.buy("whole7", "whole7").expect(200);

    let done_sending = server.send_raw(&raw_order("still listening"));
    done_sending.shutdown(Shutdown::Write).unwrap();
    assert!(read_until_closed(done_sending).starts_with("HTTP/1.1 201"));
}

#[test]
fn an_oversized_body_is_refused_before_it_ends() {
    let server = Server::start();
    let head =
        format!("POST /v1/sales/drop/orders HTTP/1.1\r\nAuthorization: Bearer {SHOP_KEY}\r\n");
    let endless = format!("Transfer-Encoding: chunked\r\n\r\nfffff\r\n{}", " ".repeat(70_000));
    for rest in ["Content-Length: 9999999999\r\n\r\n", &endless] {
        assert_eq!(status_line(&mut server.send_raw(&format!("{head}{rest}"))), "HTTP/1.1 413");
    }
}

#[test]
fn no_slow_client_keeps_its_connection() {
    let server = Server::start();
    let health = "GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n";
    let (silent, idle) = (server.send_raw(""), server.send_raw(health));
    let half_a_body = server.send_raw(raw_order("o").strip_suffix('}').unwrap());
    let (mut trickle, mut deaf) =
        (server.send_raw("GET /healthz HTTP/1.1\r\nX: "), server.send_raw(""));
    deaf.set_write_timeout(Some(FOREVER)).unwrap();

    thread::scope(|scope| {
        scope.spawn(|| {
            eventually(|| {
                thread::sleep(Duration::from_millis(200));
                trickle.write_all(b"x").is_err()
            });
        });
        // This client keeps sending requests, and never reads an answer.
        let error =
            (0..).find_map(|_| deaf.write_all(health.repeat(100).as_bytes()).err()).unwrap();
        assert_ne!(error.kind(), ErrorKind::WouldBlock);
    });
    assert_eq!(read_until_closed(silent), "");
    assert!(read_until_closed(idle).starts_with("HTTP/1.1 200"));
    assert!(read_until_closed(half_a_body).starts_with("HTTP/1.1 408"));
}

#[test]
fn the_open_file_limit_is_raised() {
    let server = Server::start_after("ulimit -S -n 32");
    server.sale(&stock(200));
    let mut crowd: Vec<_> = (0..200).map(|n| server.send_raw(&raw_order(&n.to_string()))).collect();
    assert!(crowd.iter_mut().all(|stream| status_line(stream) == "HTTP/1.1 201"));
}

#[test]
fn past_the_open_file_limit_clients_wait_their_turn() {
    let server = Server::start_after("ulimit -n 100");
    server.sale(&stock(200));
    let crowd: Vec<_> = (0..200).map(|n| server.send_raw(&raw_order(&n.to_string()))).collect();
    assert!(crowd.into_iter().all(|mut stream| status_line(&mut stream) == "HTTP/1.1 201"));
    assert_eq!(server.log().lines().filter(|line| !line.contains("put a sale")).count(), 0);
}

#[test]
fn a_crowd_leaves_the_files_that_webhooks_need() {
    let hooks = format!("{} STOCKGATE_WEBHOOK_CONCURRENCY=200", Receiver::closed().variable());
    let server = Server::start_after(&format!("ulimit -n 300; export {hooks}"));
    assert!(server.api.get("/metrics").text.contains("\nstockgate_connection_limit 36\n"));
}

#[test]
fn sigterm_answers_what_is_in_flight_and_exits_0() {
    let mut server = Server::start();
    server.sale(&stock(1));
    let order = raw_order("o").replace("Host:", "Expect: 100-continue\r\nHost:");
    let (head, body) = order.split_at(order.find('{').unwrap());
    let (idle, mut in_flight) = (server.send_raw(""), server.send_raw(head));
    assert_eq!(status_line(&mut in_flight), "HTTP/1.1 100");

    server.signal("TERM");
    assert_eq!(read_until_closed(idle), "");
    in_flight.write_all(body.as_bytes()).unwrap();
    assert!(read_until_closed(in_flight).contains("HTTP/1.1 201"));
    assert!(server.exit_status().success());
    assert!(!server.path("stockgate.db-wal").exists(), "one file holds everything");
}
