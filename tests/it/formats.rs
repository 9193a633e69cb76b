//! Closed, paused and queued sales, as a release has stored them. Both ledgers' fixtures hold the same.

use serde_json::json;

use crate::support::shop::{Setup, outcome};

const FORMAT_7: &str = include_str!("../fixtures/format-7.sql");
const MYSQL_FORMAT_6: &str = include_str!("../fixtures/mysql-format-6.sql");

#[test]
fn a_closed_and_a_paused_sale_open_as_they_were_stored() {
    for (setup, dump) in [
        (Setup::sqlite(), include_str!("../fixtures/format-6.sql")),
        (Setup::mysql(), include_str!("../fixtures/mysql-format-5.sql")),
        (Setup::sqlite(), FORMAT_7),
        (Setup::mysql(), MYSQL_FORMAT_6),
    ] {
        let database = setup.database();
        database.load(dump);
        let node = database.node("");
        let (closed, paused) = (node.the_sale(), node.api.under("/v1/sales/paused"));
        let items = closed.get("").expect(200)["items"].take();
        assert_eq!([&items[0]["unsold"], &items[1]["unsold"]], [3, 2]);
        assert_eq!(closed.levels(), [4, 0, 1]);
        closed.post("/orders/late/confirm").refused(409, "hold_expired");
        assert_eq!(paused.patch(&json!({"ends_at": null})).expect(200)["state"], "paused");
    }
}

#[test]
fn a_cooldown_a_rejected_order_and_a_ticket_open_as_they_were_stored() {
    for (setup, dump) in [(Setup::sqlite(), FORMAT_7), (Setup::mysql(), MYSQL_FORMAT_6)] {
        let database = setup.database();
        database.load(dump);
        let node = database.node("");
        let sale = node.api.under("/v1/sales/queued");
        assert_eq!(sale.get("/orders/waiting").expect(200)["position"], 1);
        assert_eq!(sale.post("/resume").expect(200)["cooldown_seconds"], 30);
        assert_eq!(outcome(&sale, "waiting")["status"], "confirmed");
        let resend =
            json!({"id": "loser", "buyer": "loser", "items": [{"sku": "a b", "quantity": 1}]});
        assert_eq!(
            sale.send("POST", "/orders", resend.to_string()).refused(409, "sold_out")["sku"],
            "a b"
        );
    }
}
