//! Starting on MySQL, and refusing to.

use std::{net::TcpListener, thread};

use stockgate::ledger::server::Guard;

use crate::support::{
    crowd,
    daemon::Daemon,
    mysql::{Mysql, PASSWORD},
    server::{Server, assert_start_refused, stock},
};

pub fn assert_refused(url: &str, cause: &str) {
    assert_start_refused("", &format!("--database={url}"), cause);
}

pub fn assert_sells(url: &str, setup: &str) -> Server {
    let node = Server::start_after(&format!("export STOCKGATE_DATABASE='{url}' {setup}"));
    node.the_sale().put("", &stock(1));
    assert!(node.the_sale().buy("1", "x").status < 300);
    assert!(node.banner.contains("mysql://") && !node.banner.contains("hunter2"));
    node
}

#[test]
fn a_url_that_cannot_work_names_the_cause_and_hides_the_password() {
    let database = Mysql::default();
    let (url, name, port) = (database.url(), &database.name, database.port);
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let at = |port: u16| format!("mysql://{name}:{PASSWORD}@127.0.0.1:{port}/{name}");
    for (url, cause) in [
        (
            at(closed),
            &*format!("cannot use mysql://{name}@127.0.0.1:{closed}/{name}: Connection refused"),
        ),
        (at(silent.local_addr().unwrap().port()), "did not answer in time"),
        (url.replace(PASSWORD, "hunter2"), "Access denied for user"),
        (format!("{url}x"), "Access denied for user"),
        (format!("mysql://root@127.0.0.1:{port}/nope"), "Unknown database 'nope'"),
        (format!("mysql://{name}:hunter2@127.0.0.1:{port}"), "must end in the database's name"),
        (format!("{url};password=hunter2"), "must be mysql://USER:PASSWORD@"),
        (format!("mysql://localhost:1/hunter2@127.0.0.1:{port}/{name}"), "written as %40"),
        (format!("mysql://{name}:a@localhost/hunter2@127.0.0.1:{port}/{name}"), "written as %40"),
        (format!("mysql://{name}:hunter2#@127.0.0.1:{port}/{name}"), "written as %40"),
        (format!("{url}?hunter2=1"), "no ?options but ssl-mode, ssl-ca and socket"),
        (format!("{url}?ssl-mode=ALWAYS"), "VERIFY_CA, REQUIRED, PREFERRED or DISABLED"),
        (format!("{url}?ssl-mode=VERIFY_CA"), "needs ssl-ca=FILE"),
        (database.url_on(&[port, port]), "has the same host twice"),
        (database.url_on(&[port, closed]).replace(",127.0.0.1:", ",:"), "must be mysql://USER"),
        (format!("{url}?socket=mysqld.sock"), "a full path as its socket"),
        (format!("{url}?socket=/a;password=hunter2"), "a full path as its socket"),
        (format!("{url}?socket=/a&unix_socket=/a"), "has unix_socket twice"),
        (format!("{url}?socket=/a&ssl-mode=REQUIRED"), "a socket, which cannot use TLS"),
        (format!("{}?socket=/a", database.url_on(&[port, closed])), "host must be localhost"),
        (format!("{url}?ssl-mode=REQUIRED&ssl-mode=DISABLED"), "has ssl-mode twice"),
        (format!("{url}?ssl-mode=REQUIRED&ssl-ca=ca.pem"), "only VERIFY_CA and VERIFY_IDENTITY"),
        (format!("{url}?ssl-ca=ca.pem"), "ca.pem, that cannot be read"),
    ] {
        assert_refused(&url, cause);
    }
    let flag = format!("--database={url}");
    assert_start_refused("unset STOCKGATE_ADMIN_KEY", &flag, "the same on every node");
    assert_start_refused(
        "export STOCKGATE_GUARD=hopeful",
        &flag,
        "conditional, pessimistic, optimistic, redis-lock",
    );
    assert_eq!(database.root().run("SHOW TABLES"), [""; 0]);
}

#[test]
fn a_server_that_could_lose_or_refuse_orders_is_refused() {
    let daemon = Daemon::start(&["--log-bin", "--sync-binlog=1"]);
    let (database, mut root) = (Mysql::on(&daemon), daemon.root());
    let url = database.url();
    assert_sells(&format!(" {url}/ "), "");
    for (setting, bad, good, cause) in [
        ("innodb_flush_log_at_trx_commit", "2", "1", "--allow-unsynced-commits"),
        ("innodb_flush_log_at_trx_commit", "0", "1", "innodb_flush_log_at_trx_commit is 0"),
        ("sync_binlog", "0", "1", "set sync_binlog = 1"),
        ("max_allowed_packet", "1048576", "16777216", "max_allowed_packet to 16M"),
        ("binlog_format", "STATEMENT", "ROW", "BINLOG_FORMAT = STATEMENT"),
        ("read_only", "ON", "OFF", "read-only"),
    ] {
        root.run(&format!("SET GLOBAL {setting} = {bad}"));
        assert_refused(&url, cause);
        root.run(&format!("SET GLOBAL {setting} = {good}"));
    }

    let strict = Server::start_after(&format!("export STOCKGATE_DATABASE={url}"));
    root.run("SET GLOBAL innodb_flush_log_at_trx_commit = 2");
    assert_sells(&url, "STOCKGATE_ALLOW_UNSYNCED_COMMITS=1");
    // As after a failover: a node checks each server that it connects to.
    for id in database.connections() {
        let _it_may_have_closed = root.try_run(&format!("KILL {id}"));
    }
    strict.the_sale().put("", &stock(2)).refused(503, "unavailable");
    assert!(strict.log().contains("innodb_flush_log_at_trx_commit is 2"));
    root.run("SET GLOBAL innodb_flush_log_at_trx_commit = 1");
}

#[test]
fn a_server_that_calls_itself_tidb_is_refused_by_name() {
    let daemon = Daemon::start_as(None, &[], &["--version=8.0.11-TiDB-v8.5.0"]);
    assert_refused(&Mysql::on(&daemon).url(), "it is TiDB");
}

#[test]
fn a_read_only_server_sells_nothing_even_to_a_privileged_user() {
    let daemon = Daemon::start(&[]);
    let (database, mut root) = (Mysql::on(&daemon), daemon.root());
    root.run(&format!("GRANT ALL ON *.* TO {}; SET GLOBAL read_only = ON", database.name));
    assert_refused(&database.url(), "the server is read-only");
    assert_eq!(database.root().run("SHOW TABLES"), [""; 0]);

    root.run("SET GLOBAL read_only = OFF");
    let (proxied, proxy) = database.proxied();
    let caught_out = proxied.node(Guard::default());
    let nodes = Guard::ALL.map(|guard| database.node(guard));
    let (sale, trap) = (caught_out.sale(&stock(9)), proxy.trap("COMMIT;"));
    thread::scope(|scope| {
        let under_way = scope.spawn(|| sale.buy("under-way", "x"));
        let commit = trap.wait();
        root.run("SET GLOBAL read_only = ON");
        commit.pass();
        crowd(2 * nodes.len(), |n| {
            let (node, elsewhere) =
                (&nodes[n / 2], "/v1/sales/on-the-new-primary/orders/1/confirm");
            let answer =
                if n % 2 == 0 { node.the_sale().buy("new", "x") } else { node.api.post(elsewhere) };
            answer.refused(503, "unavailable");
            node.api.get("/readyz").refused(503, "unavailable");
        });
        under_way.join().unwrap().refused(503, "unavailable");
    });
    assert_eq!(database.root().count("stockgate_orders WHERE id = 'new'"), 0);
    assert!(nodes[0].log().contains("the server is read-only"));

    root.run("SET GLOBAL read_only = OFF");
    sale.buy("under-way", "x").expect(200);
    sale.buy("new", "x").expect(201);
}
