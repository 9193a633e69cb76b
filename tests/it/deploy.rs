//! The files in `deploy`, as far as they run without systemd and Docker.

use std::{fs, net::TcpStream, process::Command};

use serde_json::json;

use crate::support::{
    assert_succeeds, eventually,
    process::{Folder, ServerProcess, free_port, installed},
    server::{ADMIN_KEY, Server, stock},
    tls::Certificates,
};

#[test]
fn promtool_accepts_the_alerts_and_they_fire_when_they_should() {
    for words in [
        "check rules alerts.yml",
        "test rules alerts.test.yml",
        "check config --syntax-only prometheus.yml",
    ] {
        let mut promtool = Command::new(installed("promtool"));
        assert!(
            assert_succeeds(promtool.args(words.split(' ')).current_dir("deploy/prometheus"))
                .contains("SUCCESS")
        );
    }
}

fn nginx_before(node: &Server, files: &Certificates) -> (ServerProcess, String) {
    let (folder, port) = (Folder::new("stockgate-nginx-"), free_port());
    let front = (fs::read_to_string("deploy/nginx.conf").unwrap())
        .replace("127.0.0.1:8080", &node.api.address.to_string())
        .replace("listen 443", &format!("listen 127.0.0.1:{port}"))
        .replace("/etc/ssl/stockgate/fullchain.pem", &files.certificate)
        .replace("/etc/ssl/stockgate/privkey.pem", &files.key);
    let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {kind};"));
    let user = if rustix::process::geteuid().is_root() { "user root;" } else { "" };
    let main = format!(
        "daemon off; master_process off; pid pid; {user} events {{}} http {{ access_log off; {} {front} }}",
        scratch.concat()
    );
    fs::write(folder.path.join("nginx.conf"), main).unwrap();
    let options =
        ["-p", folder.path.to_str().unwrap(), "-c", "nginx.conf", "-e", "stderr"].map(String::from);
    let nginx = ServerProcess::start(installed("nginx"), options.into(), folder);
    eventually(|| {
        assert!(!nginx.log().contains("emerg"), "{}", nginx.log());
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    (nginx, format!("https://127.0.0.1:{port}"))
}

#[test]
fn nginx_carries_the_commands_uploads_encoded_ids_and_streams_over_tls() {
    let (node, files) = (Server::start(), Certificates::default());
    let (_nginx, url) = nginx_before(&node, &files);
    let authority = &files.authority;
    let command = |words| node.sale_cli(words).env("STOCKGATE_URL", &url);
    let curl = |path: &str, more: &str| {
        let script = format!(
            "curl -sS -N --cacert {authority} -H 'Authorization: Bearer {ADMIN_KEY}' {url}{path} {more}"
        );
        assert_succeeds(
            Command::new("sh").args(["-c", &script]).current_dir(&node.folder).env("no_proxy", "*"),
        )
    };
    let sale = node.sale(&stock(1));
    command("list").run().refused("certificate");

    let rows: Vec<_> = (0..5000).map(|n| format!("s{n},1,{}", "long ".repeat(60))).collect();
    fs::write(node.path("stock.csv"), format!("SKU,Stock,Name\n{}", rows.join("\n"))).unwrap();
    assert!(curl("/v1/stock-files", "--data-binary @stock.csv").contains("\"units\":5000"));
    command("put drop --stock-file stock.csv --keep-other-items")
        .env("SSL_CERT_FILE", authority)
        .run()
        .text();

    sale.order(&json!({"id": "a/b", "buyer": "x", "items": [{"sku": "s4999"}]})).expect(201);
    assert!(curl("/v1/sales/drop/orders/a%2Fb", "").contains("\"id\":\"a/b\""));
    assert!(
        command("export drop")
            .env("SSL_CERT_FILE", authority)
            .run()
            .text()
            .contains(r#""a/b","x","confirmed""#)
    );
    // These are more requests than nginx takes on one connection.
    let rehearsal = node.cli("bench --buyers 1100 --connections 1 --stock 5 --json");
    let figures = rehearsal.env("STOCKGATE_URL", &url).env("SSL_CERT_FILE", authority).run().json();
    assert_eq!(figures["outcomes"], json!({"sold_out": 1095, "won": 5}));
    // A proxy that buffered would hold this line back, since the stream never ends.
    let stream = "-H 'Accept: text/event-stream' --max-time 60 2>/dev/null | grep -m1 ^event:";
    assert_eq!(curl("/v1/sales/drop/events", stream), "event: order.confirmed\n");
}
