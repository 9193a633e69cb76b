//! The PHP client and the example shop, whose own tests start the real binary.

use std::process::Command;

use crate::support::{assert_succeeds, process::installed, server::BINARY};

fn run_suite(name: &str) {
    let mut phpunit = Command::new(installed("phpunit"));
    let said = assert_succeeds(phpunit.args(["--testsuite", name]).env("STOCKGATE_BINARY", BINARY));
    assert!(said.contains("OK ("), "{said}");
}

#[test]
fn the_php_client_keeps_its_promises() {
    run_suite("client");
}

#[test]
fn the_example_shop_keeps_its_promises() {
    run_suite("example");
}
