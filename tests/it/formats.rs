//! Closed and paused sales, as a release has stored them. Both ledgers' fixtures hold the same.

use serde_json::json;

use crate::support::shop::Setup;

#[test]
fn a_closed_and_a_paused_sale_open_as_they_were_stored() {
    for (setup, dump) in [
        (Setup::sqlite(), include_str!("../fixtures/format-6.sql")),
        (Setup::mysql(), include_str!("../fixtures/mysql-format-5.sql")),
    ] {
        let database = setup.database();
        database.run(dump.trim_end());
        let node = database.node("");
        let (closed, paused) = (node.the_sale(), node.api.under("/v1/sales/paused"));
        let items = closed.get("").expect(200)["items"].take();
        assert_eq!([&items[0]["unsold"], &items[1]["unsold"]], [3, 2]);
        assert_eq!(closed.levels(), [4, 0, 1]);
        closed.post("/orders/late/confirm").refused(409, "hold_expired");
        assert_eq!(paused.patch(&json!({"ends_at": null})).expect(200)["state"], "paused");
    }
}
