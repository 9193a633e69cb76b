//! Closed, paused, queued and rewound sales, as a release has stored them. Both ledgers' fixtures hold the same.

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

#[test]
fn a_rewound_sale_and_its_jump_open_as_they_were_stored() {
    for (setup, dump) in [
        (Setup::sqlite(), include_str!("../fixtures/format-8.sql")),
        (Setup::mysql(), include_str!("../fixtures/mysql-format-7.sql")),
    ] {
        let database = setup.database();
        database.load(dump);
        let node = database.node("");
        let sale = node.the_sale();
        assert_eq!(
            (&sale.get("").expect(200)["rewound"], sale.levels()),
            (&json!(true), [3, 0, 2])
        );
        let events = sale.get("/events?limit=3").expect(200)["events"].take();
        assert!(events[1]["seq"] == 2 && events[2]["seq"].as_u64() > Some(1 << 50));
        assert_eq!(sale.get("/orders/given-up").expect(200)["reason"], json!(null));
        let paid =
            json!({"id": "given-up", "buyer": "y", "items": [{"sku": "a"}], "status": "confirmed"});
        let restored = sale.send("POST", "/restore", json!({"orders": [paid]}).to_string());
        assert_eq!(restored.expect(200)["failed"][0]["code"], "order_cancelled");
        sale.post("/resume?force=true").expect(200);
    }
}
