//! The long poll and the event stream.

use std::{
    io::{BufRead, BufReader, Lines, read_to_string},
    net::TcpStream,
};

use serde_json::{Value, json};

use super::feed;
use crate::support::{
    crowd,
    server::{Server, raw_get, stock},
    shop::{Setup, Shop, for_each_setup},
};

struct Stream(Lines<BufReader<TcpStream>>);

impl Stream {
    fn open(node: &Server, query: &str, headers: &str) -> Self {
        // HTTP/1.0, so that the frames come with no chunks around them.
        let head = format!("HTTP/1.0\r\nAccept: text/event-stream\r\n{headers}");
        let request = raw_get(&format!("/events{query}")).replace("HTTP/1.1\r\n", &head);
        let mut stream = Self(BufReader::new(node.send_raw(&request)).lines());
        let head = stream.frame();
        assert!(
            head[0].contains("200") && head.contains(&"content-type: text/event-stream".into()),
            "{head:?}"
        );
        stream
    }

    /// The next frame's lines, or none at the end of the stream.
    fn frame(&mut self) -> Vec<String> {
        self.0.by_ref().map(Result::unwrap).take_while(|line| !line.is_empty()).collect()
    }
}

impl Iterator for Stream {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        match &self.frame()[..] {
            [] => None,
            [id, kind, data] => {
                let event: Value =
                    serde_json::from_str(data.strip_prefix("data: ").unwrap()).unwrap();
                assert_eq!(*id, format!("id: {}", event["seq"]));
                assert_eq!(kind.strip_prefix("event: "), event["type"].as_str());
                Some(event)
            }
            _heartbeat => self.next(),
        }
    }
}

for_each_setup!([sqlite, mysql]: a_stream_and_a_long_poll_follow_the_orders_of_every_node);

fn a_stream_and_a_long_poll_follow_the_orders_of_every_node(setup: Setup) {
    let shop = Shop::open_with(setup.database(), "", &stock(999));
    let (node, sale) = (&shop.nodes[0], shop.sale(1));
    sale.buy("first", "x").expect(201);
    let (mut stream, poll) =
        (Stream::open(node, "", ""), node.send_raw(&raw_get("/events?after=1&limit=1&wait=30")));
    assert_eq!(sale.get("/events?wait=30").expect(200)["events"], json!(feed(&sale)));
    assert_eq!(sale.get("/events?after=1&wait=1").expect(200), json!({"events": []}));

    crowd(200, |n| shop.sale(n + 1).buy(&format!("{n} data: x"), "x").expect(201));
    let events = feed(&sale);
    assert_eq!(stream.by_ref().take(201).collect::<Vec<_>>(), events);
    assert!(
        read_to_string(poll).unwrap().ends_with(&format!("{}\n", json!({"events": [events[1]]})))
    );
    assert_eq!(Stream::open(node, "?after=7", "").next().unwrap(), events[7]);
    assert_eq!(
        Stream::open(node, "?after=7", "Last-Event-ID: 150\r\n").next().unwrap(),
        events[150]
    );

    sale.post("/pause").expect(200);
    sale.delete(201).expect(204);
    sale.put("", &stock(1)).expect(201);
    assert_eq!(stream.next(), None);
}

#[test]
fn a_quiet_stream_outlasts_the_client_timeout_and_a_stop_ends_all_waiting() {
    let mut node = Server::start();
    let sale = node.sale(&stock(9));
    let mut stream = Stream::open(&node, "", "");
    for _beat_of_five_seconds in 0..6 {
        assert_eq!(stream.frame(), [":"]);
    }
    let poll = node.send_raw(&raw_get("/events?after=1&wait=30"));
    sale.buy("1", "x").expect(201);
    assert_eq!(stream.next().unwrap()["seq"], 1);

    node.signal("TERM");
    assert_eq!(stream.next(), None);
    assert!(read_to_string(poll).unwrap().ends_with("{\"events\":[]}\n"));
    assert!(node.exit_status().success() && !node.log().contains("did not finish"));
}

#[test]
fn a_bad_request_for_events_is_refused_before_any_stream_starts() {
    let node = Server::start();
    let streaming =
        node.the_sale().with_header("accept", "application/json, Text/Event-Stream;q=0.9");
    streaming.get("/events").refused(404, "unknown_sale");
    node.the_sale().get("/events?wait=30").refused(404, "unknown_sale");
    node.sale(&stock(1))
        .get("/events?wait=31")
        .invalid("wait: must be a whole number from 0 to 30");
    streaming.with_header("last-event-id", "-1").get("/events").invalid("Last-Event-ID");
}
