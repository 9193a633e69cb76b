//! Parses each accepted body a second time, through `Value`, and checks that the answer agrees with
//! it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Map, Value};

pub fn check_sale(body: &[u8], shown: &Value) {
    let Some(sent) = read(body) else { return };
    for field in ["limit_per_buyer", "hold_seconds", "cooldown_seconds"] {
        assert_eq!(whole(&sent[field]), shown[field].as_i64(), "{field}");
    }
    let time = |time: &Value| Some(time.as_str()?.parse::<Timestamp>().unwrap().as_microsecond());
    for field in ["starts_at", "ends_at"] {
        assert_eq!(time(&sent[field]), time(&shown[field]), "{field}");
    }
    let offer = |item: &Value| {
        let names = ["sku", "name"].map(|field| text(&item[field]));
        (names, ["stock", "limit_per_buyer"].map(|field| whole(&item[field])))
    };
    let offers = |sale| items(sale).map(offer).collect::<Vec<_>>();
    assert_eq!(offers(&sent), offers(shown));
}

pub fn check_order(body: &[u8], shown: &Value) {
    let Some(sent) = read(body) else { return };
    // A header or a token may give these fields instead.
    for field in ["id", "buyer"].into_iter().filter(|&field| !sent[field].is_null()) {
        assert_eq!(text(&sent[field]), text(&shown[field]), "{field}");
    }
    assert_eq!(basket(&sent), basket(shown));
    assert_eq!(metadata(&sent), metadata(shown));
}

pub fn check_confirmation(body: &[u8], shown: &Value) {
    let Some(sent) = read(body) else { return };
    for (key, value) in metadata(&sent) {
        assert_eq!(shown["metadata"].get(key), Some(&value));
    }
}

/// Each order that was sent must be listed as failed, or be among the `stored` page of orders.
pub fn check_restore(body: &[u8], answer: &Value, stored: &Value) {
    let (Some(sent), Some(stored)) = (read(body), stored["orders"].as_array()) else { return };
    let failed = answer["failed"].as_array().unwrap();
    for order in sent["orders"].as_array().unwrap() {
        let is_it = |other: &&Value| text(&other["id"]) == text(&order["id"]);
        if !failed.iter().any(|failure| is_it(&failure)) {
            let shown = stored.iter().find(is_it).expect("it was neither stored nor refused");
            assert_eq!(
                (text(&order["buyer"]), basket(order)),
                (text(&shown["buyer"]), basket(shown))
            );
        }
    }
}

/// Returns `None` if `Value` cannot hold the body, or would round a number in it.
fn read(body: &[u8]) -> Option<Value> {
    let body = body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(body);
    serde_json::from_slice(body).ok().filter(is_exact)
}

fn is_exact(value: &Value) -> bool {
    match value {
        Value::Number(number) => !number.is_f64() || number.as_f64().unwrap().abs() < 1e14,
        Value::Array(list) => list.iter().all(is_exact),
        Value::Object(fields) => fields.values().all(is_exact),
        _ => true,
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        Value::Number(number) if number.is_f64() => {
            let number = number.as_f64().unwrap();
            assert!(number.fract() == 0., "{number} was accepted");
            Some(number.to_string())
        }
        Value::Number(number) => Some(number.to_string()),
        _ => panic!("{value} was accepted"),
    }
}

fn whole(value: &Value) -> Option<i64> {
    text(value).map(|digits| digits.parse().unwrap())
}

fn items(of: &Value) -> impl Iterator<Item = &Value> {
    of["items"].as_array().unwrap().iter()
}

fn basket(order: &Value) -> BTreeMap<String, i64> {
    let mut basket = BTreeMap::new();
    for line in items(order) {
        let quantity = whole(&line["quantity"]).unwrap_or(1);
        assert!(quantity > 0);
        *basket.entry(text(&line["sku"]).unwrap()).or_default() += quantity;
    }
    basket
}

fn metadata(order: &Value) -> Map<String, Value> {
    order["metadata"].as_object().cloned().unwrap_or_default()
}
