//! Tickets and rejected orders, as a release has stored them. Both ledgers' fixtures hold the same.

use serde_json::json;

use crate::support::{
    redis::{Servers, Shape},
    server::Api,
    shop::{Setup, outcome},
};

fn assert_holds_format_3(sale: &Api) {
    let refusal = sale.buy("loser", "y").refused(409, "sold_out");
    assert_eq!((&refusal["sku"], &refusal["held"]), (&json!("a"), &json!(0)));
    let order = outcome(sale, "订单");
    assert_eq!((&order["status"], &order["metadata"]), (&json!("confirmed"), &json!({"n": 1})));
    assert_eq!(order["items"], json!([{"sku": "a", "quantity": 2}]));
}

#[test]
fn ledgers_of_format_3_open_whole() {
    for (setup, dump) in [
        (Setup::sqlite(), include_str!("../../fixtures/format-3.sql")),
        (Setup::mysql(), include_str!("../../fixtures/mysql-format-3.sql")),
    ] {
        let database = setup.database();
        database.load(dump);
        let node = database.node("");
        assert_holds_format_3(&node.the_sale());
        assert_eq!(node.the_sale().order_ids(""), ["winner", "loser", "订单"]);
    }
}

#[test]
fn a_stream_of_format_3_is_drained() {
    let (database, redis) = (Setup::sqlite().database(), Servers::start(Shape::Single));
    database.load(include_str!("../../fixtures/format-3.sql"));
    let commands = include_str!("../../fixtures/redis-format-3.txt").lines();
    commands.filter(|line| !line.starts_with('#')).for_each(|line| redis.run_everywhere(line));
    let node = database.node(&format!("STOCKGATE_REDIS={}", redis.url()));
    assert_eq!(outcome(&node.the_sale(), "streamed")["status"], "confirmed");
    assert_holds_format_3(&node.the_sale());
}
