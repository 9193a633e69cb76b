//! A rewound sale through the API, on both ledgers.

use std::io::Read;

use serde_json::{Value, json};

use super::is_rewound;
use crate::support::{
    crowd, eventually,
    receiver::Receiver,
    server::{Api, Reply, SHOP_KEY, raw_get, stock, with},
    shop::{Setup, Shop, for_each_setup, outcome, respond_async},
};

for_each_setup!([sqlite, mysql]:
    a_restored_order_is_as_it_was,
    the_feed_and_the_webhooks_cross_the_jump,
    a_rewound_sale_keeps_its_queue,
);

fn restore(sale: &Api, orders: &Value) -> Reply {
    sale.send("POST", "/restore", json!({"orders": orders}).to_string())
}

fn paid(id: &str) -> Value {
    json!({"id": id, "buyer": id, "items": [{"sku": "a"}], "status": "confirmed"})
}

fn a_restored_order_is_as_it_was(setup: Setup) {
    let terms = with(stock(3), json!({"hold_seconds": 600}));
    let shop = Shop::open_with(setup.database(), "", &terms);
    let (sale, source) = (shop.sale(0), shop.nodes[0].api.under("/v1/sales/source"));
    source.put("", &terms).expect(201);
    for id in ["paid", "held", "gone"] {
        let order =
            json!({"id": id, "buyer": "鞋", "items": [{"sku": "a"}], "metadata": {"n": 1.50}});
        source.order(&order).expect(201);
    }
    source.post("/orders/paid/confirm").expect(200);
    source.post("/orders/gone/cancel").expect(200);
    let lost = json!(source.pages("/orders?", "orders"));

    restore(&sale, &lost).refused(409, "not_rewound");
    let shown = sale.post("/rewind").expect(200);
    assert_eq!((&shown["state"], &shown["rewound"]), (&json!("paused"), &json!(true)));
    sale.put("", &shown).expect(200);
    assert_eq!(sale.get("/audit").expect(200)["rewound"], true);
    assert!(shop.nodes[0].api.get("/metrics").text.contains("stockgate_sales_rewound 1\n"));
    assert_eq!(sale.post("/orders/paid/confirm").header("retry-after"), "1");
    restore(&sale.with_key(SHOP_KEY), &lost).refused(403, "forbidden");
    restore(&sale, &json!(vec![paid("x"); 1001])).invalid("at most 1000");
    restore(&sale, &json!([paid("x"), paid("..")])).invalid("orders[1].id");
    restore(&sale, &json!([with(paid("x"), json!({"status": "paid"}))]))
        .invalid("orders[0].status");

    for node in 0..2 {
        assert_eq!(restore(&shop.sale(node), &lost).expect(200), json!({"failed": []}));
    }
    for order in lost.as_array().unwrap() {
        let restored = sale.get(&format!("/orders/{}", order["id"].as_str().unwrap())).expect(200);
        assert_eq!(restored, with(order.clone(), json!({"sale": "drop"})));
    }
    let failed = restore(&sale, &json!([paid("fits"), paid("over")])).expect(200)["failed"].take();
    assert_eq!((&failed[0]["id"], &failed[0]["code"]), (&json!("over"), &json!("sold_out")));
    sale.post("/close").refused(409, "sale_rewound");
    sale.post("/resume").refused(409, "sale_rewound");
    assert_eq!(sale.post("/resume?force=true").expect(200).get("rewound"), None);
    assert_eq!(shop.sale(1).levels(), [0, 1, 2]);
}

fn the_feed_and_the_webhooks_cross_the_jump(setup: Setup) {
    let receiver =
        Receiver::answering(|post| if post.order().starts_with("bad") { 500 } else { 204 });
    let variables = format!("{} STOCKGATE_GUARD=conditional", receiver.variable());
    let variables = if setup.has_mysql { variables } else { receiver.variable() };
    let shop = Shop::open_with(setup.database(), &variables, &stock(999));
    let sale = shop.sale(0);
    let owed = || {
        let status = sale.get("/webhooks").expect(200);
        ["waiting", "retrying"].map(|count| status[count].as_u64().unwrap())
    };
    for id in ["bad1", "early"] {
        sale.buy(id, id).expect(201);
    }
    eventually(|| owed() == [0, 1]);
    sale.post("/rewind").expect(200);
    assert_eq!(sale.get("/events?after=2&wait=1").expect(200), json!({"events": []}));
    restore(&sale, &json!([paid("bad2"), paid("lost")])).expect(200);
    let mut stream = shop.nodes[0].send_raw(&raw_get("/events?after=3&wait=30&limit=1"));
    let mut news = String::new();
    stream.read_to_string(&mut news).unwrap();
    assert!(news.contains("bad2") && !news.contains("lost"), "{news}");
    // Several rounds of the sender pass.
    sale.get("/events?after=9000000000000000&wait=1").expect(200);
    assert_eq!((owed(), receiver.tries_at("lost")), ([2, 1], 0));

    sale.post("/resume?force=true").expect(200);
    sale.post("/rewind").expect(200);
    sale.post("/resume?force=true").expect(200);
    crowd(200, |n| shop.sale(n).buy(&n.to_string(), &n.to_string()).expect(201));
    let events = sale.get("/events?limit=100").expect(200)["events"].take();
    let seqs: Vec<_> =
        events.as_array().unwrap().iter().map(|e| e["seq"].as_u64().unwrap()).collect();
    let jumps: Vec<_> = (1..seqs.len()).filter(|&n| seqs[n] != seqs[n - 1] + 1).collect();
    assert_eq!((seqs.len(), jumps), (100, vec![2, 4]));
    assert!(seqs.is_sorted() && seqs[99] < 1 << 53);

    eventually(|| owed() == [0, 2]);
    receiver.answer(|_| 204);
    assert_eq!(sale.post("/webhooks/retry").expect(200)["retrying"], 2);
    eventually(|| owed() == [0, 0]);
    assert_eq!(receiver.tries_at("lost"), 1);
}

fn a_rewound_sale_keeps_its_queue(setup: Setup) {
    let shop = Shop::open(setup, &stock(2));
    let sale = shop.sale(0);
    shop.database.block_orders();
    for id in ["lost", "first", "second"] {
        respond_async(&sale).buy(id, id).expect(202);
    }
    eventually(|| sale.post("/rewind").status == 200);
    shop.database.unblock_orders();
    restore(&sale, &json!([paid("lost")])).expect(200);
    assert_eq!(sale.get("/orders/first?wait=1").expect(200)["status"], "queued");
    assert!(is_rewound(&sale));
    sale.post("/resume?force=true").expect(200);
    let statuses = ["first", "second"].map(|id| outcome(&sale, id)["status"].take());
    assert_eq!(statuses, ["confirmed", "rejected"]);
}
