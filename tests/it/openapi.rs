//! The served OpenAPI document, and its page.

use std::process::Command;

use crate::support::{
    assert_succeeds,
    browser::Browser,
    process::installed,
    receiver::Receiver,
    server::{ADMIN_KEY, Server},
    tokens::{guarded, token},
};

#[test]
fn schemathesis_finds_no_server_error_and_no_mismatch() {
    let receiver = Receiver::answering(|_| 500);
    for (variables, key) in [("", ADMIN_KEY), ("STOCKGATE_QUEUE=sql", &token("me"))] {
        let node = Server::start_after(&format!("export {} {variables}", receiver.variable()));
        node.sale(&guarded(1000)).buy("cart-1", "me").expect(201);
        let mut run = Command::new(installed("schemathesis"));
        run.args([
            "--config-file",
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/schemathesis.toml"),
            "run",
        ]);
        run.arg(format!("http://{}/openapi.json", node.api.address));
        run.args(["--header", &format!("Authorization: Bearer {key}")]);
        let said = assert_succeeds(run.current_dir(&node.folder).env("no_proxy", "*"));
        assert!(said.contains("Tested: 26"), "{said}");
    }
}

#[test]
fn the_reference_page_lists_the_routes_with_no_other_host_to_ask() {
    let (node, browser) = (Server::start(), Browser::start("en"));
    browser.open(&format!("http://{}/docs#/Orders/placeOrder", node.api.address));
    browser.sees(&[
        "Record a payment",
        "Idempotency-Key",
        "The units are the buyer's",
        "cart-81f3",
    ]);
    browser.screenshot("docs");
}

#[test]
fn a_page_is_sent_again_only_if_it_has_changed() {
    let node = Server::start();
    let anyone = node.api.without_key();
    let (page, other) = (anyone.get("/buy"), anyone.get("/docs"));
    assert!(page.header("content-security-policy").starts_with("default-src 'none'"));
    let again = |known: &str| anyone.with_header("if-none-match", known).get("/buy").status;
    assert_eq!([again(page.header("etag")), again(other.header("etag"))], [304, 200]);
    assert_eq!(again(&format!("{}-gzip\"", page.header("etag").trim_end_matches('"'))), 304);
    anyone.post("/buy").refused(405, "method_not_allowed");
}
