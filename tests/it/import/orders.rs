//! Files of orders for a restore, as shops and spreadsheets save them.

use jiff::tz::TimeZone;
use proptest::prelude::*;
use serde_json::{Value, json};
use stockgate::{
    client::RestoreBody,
    import::{
        apostrophes,
        orders::{self, DateOrder, Settings},
    },
};

use crate::support::random::seeded;

const HEADER: &str =
    "id,buyer,status,sku,name,quantity,reason,created_at,updated_at,expires_at,time_zone,metadata";
const ROWS: [&str; 3] = [
    r#""'007","张三","confirmed","a","Shoe",2,"","2027-01-13 16:03:00","2027-01-13 16:04:00","","Asia/Shanghai","{""k"":""x;'=1""}""#,
    r#""'007","张三","confirmed","b","",1,"","2027-01-13 16:03:00","2027-01-13 16:04:00","","Asia/Shanghai","{""k"":""x;'=1""}""#,
    r#""o2",42,"cancelled","a","Shoe",1,"hold_expired","2027-01-13 16:05:00","2027-01-13 16:06:00","","Asia/Shanghai","{}""#,
];
const LINE: &str = r#"{"id": "o", "buyer": "x", "items": [{"sku": "a"}], "status": "held"}"#;

fn export() -> String {
    format!("\u{FEFF}{HEADER}\r\n{}\r\n", ROWS.join("\r\n"))
}

fn read_with(bytes: impl AsRef<[u8]>, settings: &Settings) -> Result<Vec<Value>, String> {
    let file = orders::read(bytes.as_ref(), settings).map_err(|bad| bad.detail)?;
    let sent = file.orders.iter().map(|found| RestoreBody::order_json(&found.order));
    Ok(sent.map(|json| serde_json::from_str(&json).unwrap()).collect())
}

#[track_caller]
fn read(bytes: impl AsRef<[u8]>) -> Vec<Value> {
    read_with(bytes, &Settings::default()).unwrap()
}

#[track_caller]
fn refused(bytes: impl AsRef<[u8]>, cause: &str) {
    let said = read_with(bytes, &Settings::default()).unwrap_err();
    assert!(said.contains(cause), "no `{cause}` in `{said}`");
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn an_export_gives_the_same_orders_however_it_was_saved_again() {
    let expected = [
        json!({"id": "o2", "buyer": "42", "items": [{"sku": "a", "quantity": 1}], "status": "cancelled",
            "reason": "hold_expired", "metadata": {}, "created_at": "2027-01-13T08:05:00Z",
            "updated_at": "2027-01-13T08:06:00Z", "expires_at": null}),
        json!({"id": "007", "buyer": "张三", "items": [{"sku": "a", "quantity": 2}, {"sku": "b", "quantity": 1}],
            "status": "confirmed", "reason": null, "metadata": {"k": "x;=1"}, "created_at": "2027-01-13T08:03:00Z",
            "updated_at": "2027-01-13T08:04:00Z", "expires_at": null}),
    ];
    let dated = |date| export().replace("2027-01-13", date).replace(":00\"", "\"");
    let saved = [
        export(),
        export().replace(',', ";"),
        export().replace("\r\n", "\r"),
        format!(
            "Orders of spring,,\n\n{}\n{}\n,,,\n{}\n\n{}",
            HEADER.to_uppercase(),
            ROWS[1],
            ROWS[2],
            ROWS[0]
        ),
        export().replace(" 16:", " 4:").replace(":00\"", ":00 PM\""),
        dated("1/13/2027"),
        dated("13/01/2027"),
        dated("13.01.2027"),
        dated("2027/1/13"),
    ];
    for text in saved {
        assert_eq!(read(&text), expected, "{text}");
    }
    assert_eq!(read(utf16(&export().replace(',', "\t"))), expected);

    let text = export();
    let (gbk, ..) = encoding_rs::GBK.encode(text.trim_start_matches('\u{FEFF}'));
    refused(&gbk, "pass --encoding");
    let settings = Settings { encoding: Some("GBK".into()), ..Settings::default() };
    assert_eq!(read_with(&gbk, &settings).unwrap(), expected);
}

#[test]
fn what_a_spreadsheet_has_damaged_or_left_in_doubt_is_refused_with_its_line() {
    for (from, to, cause) in [
        ("\"o2\"", "1.83E+18", "line 4: id `1.83E+18` seems to have lost digits"),
        (
            ",42,",
            ",1834567890123450000,",
            "line 4: buyer `1834567890123450000` seems to have lost digits",
        ),
        ("张三", "??", "line 2: buyer `??` seems to have lost characters"),
        (
            "2027-01-13",
            "01/02/2027",
            "line 2: created_at `01/02/2027 16:03:00` could be more than one date",
        ),
        (
            "2027-01-13 16:05:00",
            "46400.67",
            "line 4: created_at `46400.67` is not a date with a time",
        ),
        ("Asia/Shanghai", "", "has no offset and no zone"),
        ("\"b\"", "\"a\"", "line 3: the order `007`, which begins on line 2, has this SKU twice"),
        ("\"confirmed\",\"b\"", "\"held\",\"b\"", "line 3: line 2 has the order `007` too"),
        (
            "\"Shoe\",2",
            "\"Shoe\",1.000",
            "line 2: quantity `1.000` could have decimals or thousands",
        ),
        (",\"Asia/Shanghai\",\"{}\"", "", "line 4: the header has 12 cells, and this row has 10"),
        ("quantity", "qty", "line 1: the header has no column `quantity`"),
        ("name", "sku", "line 1: two columns are named `sku`"),
    ] {
        refused(export().trim_start_matches('\u{FEFF}').replace(from, to), cause);
    }
    refused(b"PK\x03\x04", "save it as CSV");

    for (date_order, day) in [(DateOrder::Dmy, "2027-02-01"), (DateOrder::Mdy, "2027-01-02")] {
        let settings = Settings { date_order: Some(date_order), ..Settings::default() };
        let orders = read_with(export().replace("2027-01-13", "01/02/27"), &settings).unwrap();
        assert_eq!(orders[0]["created_at"], format!("{day}T08:05:00Z"));
    }
}

#[test]
fn a_time_that_came_twice_never_shortens_a_hold() {
    let time = "2026-10-25 02:30:00";
    let text = format!("{HEADER}\no,x,held,a,,1,,{time},{time},{time},Europe/Paris,{{}}");
    let order = read(&text).remove(0);
    assert_eq!(
        [&order["created_at"], &order["expires_at"]],
        ["2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"]
    );
    assert!(
        orders::read(text.as_bytes(), &Settings::default()).unwrap().notes[0]
            .contains("came twice")
    );
}

#[test]
fn json_gives_the_same_orders_however_it_is_laid_out() {
    let other = LINE.replace("\"o\"", "\"p\"");
    let expected = read(format!("{LINE}\n{other}\n"));
    assert_eq!([&expected[0]["id"], &expected[1]["id"]], ["o", "p"]);
    for text in [
        format!("\u{FEFF}\r\n{LINE}\r\n\r\n  \r\n{other}"),
        format!("[{LINE},\n{other}]"),
        format!("{{\"orders\": [\n{LINE},\n{other}\n]}}"),
        format!("{LINE}\n{other}").replace(", ", ",\n  "),
    ] {
        assert_eq!(read(&text), expected, "{text}");
    }
    assert_eq!(read(utf16(&format!("\u{FEFF}{LINE}\r\n{other}"))), expected);
}

#[test]
fn a_shops_own_records_keep_their_long_numbers_and_their_times() {
    let line = r#"{"id": 18345678901234567890123, "buyer": 42, "items": [{"sku": 7, "quantity": "2", "price": 5.9}],
        "status": "confirmed", "metadata": [], "reason": {"own": 1}, "total": 1e999,
        "created_at": "2027-01-13 16:03:00", "updated_at": 1799827440}"#;
    refused(line, "pass --time-zone");
    let settings =
        Settings { time_zone: TimeZone::get("Asia/Shanghai").ok(), ..Settings::default() };
    let expected = json!({"id": "18345678901234567890123", "buyer": "42", "items": [{"sku": "7", "quantity": 2}],
        "status": "confirmed", "reason": null, "metadata": {}, "created_at": "2027-01-13T08:03:00Z",
        "updated_at": "2027-01-13T08:04:00Z", "expires_at": null});
    assert_eq!(read_with(line, &settings).unwrap(), [expected]);
}

#[test]
fn a_fault_in_json_is_named_with_its_line() {
    for (from, to, cause) in [
        ("\"held\"}", "\"held\"", "this is not valid JSON"),
        ("held", "paid", "status `paid` must be one of held, confirmed"),
        ("\"o\"", "1.8e+18", "id `1.8e+18` must be a string, or a whole number"),
        ("\"o\"", "\"a/..\"", "id must not be"),
        ("\"buyer\"", "\"user\"", "buyer is missing"),
        ("\"a\"}", "\"a\", \"qty\": 3}", "an item has `qty` and no quantity"),
        ("\"a\"}", "\"a\", \"quantity\": 0}", "quantity `0` must be"),
        ("{\"sku\": \"a\"}", "", "items: must have 1 to 100 lines"),
        ("\"held\"", "\"held\", \"metadata\": 5", "metadata `5` must be a JSON object"),
        (LINE, "null", "`null` is not an order"),
    ] {
        let bad = LINE.replace(from, to);
        refused(format!("{LINE}\r\n\r\n{bad}\r\n{LINE}"), &format!("line 3: {cause}"));
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn the_exports_apostrophes_are_removed_exactly(text in "[a'=;\" \t\n＋-]{0,8}", is_a_value: bool) {
        let cell = apostrophes::add(&text, is_a_value);
        prop_assert_eq!(apostrophes::remove(&cell), text.as_str());
    }
}
