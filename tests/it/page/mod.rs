//! The buyer's page, in Chromium.

mod links;
mod ordering;
mod reading;

use serde_json::{Value, json};

use crate::support::{
    browser::Browser,
    server::{Server, with},
    tokens::{claims, sign},
};

fn link(node: &Server, more_claims: Value) -> String {
    let shop = json!({"title": "New Year drop", "checkout": "https://shop.example/pay?from=a%20b"});
    let token = sign(&with(with(claims("me"), shop), more_claims));
    format!("http://{}/buy#token={token}", node.api.address)
}

fn open_page(node: &Server) -> Browser {
    let browser = Browser::start("en-GB");
    browser.open(&link(node, json!({})));
    browser
}
