//! Nodes, databases and Redis that fail while tickets wait.

use crate::support::{
    crowd,
    daemon::Daemon,
    eventually,
    mysql::Mysql,
    redis::{Servers, Shape},
    rush::rush_through_queue,
    server::{Server, raw_get, stock},
    shop::{
        Database, Setup, Shop, assert_served_in_order, for_each_setup, outcome, queue_in,
        respond_async, retry_on_503,
    },
};

for_each_setup!([mysql, redis, cluster]: a_worker_that_dies_at_any_step_loses_and_doubles_nothing);
for_each_setup!([mysql, redis]:
    a_frozen_worker_is_replaced_and_does_no_harm_when_it_wakes,
    a_backlog_outlasts_a_crash_of_the_database,
    a_rush_outlasts_the_death_of_a_node,
    a_crowd_that_waits_costs_no_query_each,
);
for_each_setup!([sqlite, mysql, redis, sqlite_and_redis]:
    a_change_of_queue_strands_no_ticket,
    an_unreadable_ticket_is_set_aside_and_blocks_nothing,
);

/// Where a worker is stopped: after it took the tickets, after it decided them, and after it
/// committed them.
const STEPS: [(&str, bool); 3] = [
    ("FOR UPDATE", false),
    ("INSERT INTO stockgate_orders", false),
    ("INSERT INTO stockgate_orders", true),
];

/// Leaves 30 tickets for 20 units, and no node.
fn backlog(setup: Setup) -> (Mysql, Vec<String>) {
    let database = Mysql::default();
    let shop = Shop::open_with(Database::Mysql(database.clone()), &setup.variables(), &stock(20));
    shop.database.block_orders();
    let ids = shop.enqueue(30);
    drop(shop.nodes);
    shop.database.unblock_orders();
    (database, ids)
}

fn a_worker_that_dies_at_any_step_loses_and_doubles_nothing(setup: Setup) {
    for (words, is_delivered) in STEPS {
        let (database, ids) = backlog(setup);
        let (proxied, proxy) = database.proxied();
        let trap = proxy.trap(words);
        let mut doomed = proxied.node_with(&setup.variables());
        let caught = trap.wait();
        caught.mute();
        if is_delivered {
            caught.deliver();
            eventually(|| database.root().count("stockgate_orders") == 30);
        }
        doomed.kill();
        drop(caught);

        let heir = database.node_with(&setup.variables());
        let sale = heir.the_sale();
        assert_served_in_order(&sale, &ids, 20);
        sale.post("/pause").expect(200);
        eventually(|| sale.delete(20).status == 204);
    }
}

fn a_frozen_worker_is_replaced_and_does_no_harm_when_it_wakes(setup: Setup) {
    let (database, mut ids) = backlog(setup);
    let (proxied, proxy) = database.proxied();
    let trap = proxy.trap("FOR UPDATE");
    let frozen = proxied.node_with(&setup.variables());
    let caught = trap.wait();
    frozen.signal("STOP");

    let heir = database.node_with(&setup.variables());
    assert_served_in_order(&heir.the_sale(), &ids, 20);
    heir.the_sale().put("", &stock(99)).expect(200);
    caught.pass();
    frozen.signal("CONT");
    retry_on_503(|| frozen.the_sale().buy("next", "x"));
    assert_eq!(outcome(&heir.the_sale(), "next")["status"], "confirmed");
    ids.splice(20.., ["next".into()]);
    assert_eq!(heir.the_sale().order_ids("status=confirmed"), ids);
}

fn a_backlog_outlasts_a_crash_of_the_database(setup: Setup) {
    let mut daemon = Daemon::start(&[]);
    let shop = Shop::open_with(Database::Mysql(Mysql::on(&daemon)), &setup.variables(), &stock(20));
    shop.database.block_orders();
    let ids = shop.enqueue(30);
    daemon.restart();
    shop.database.unblock_orders();
    assert_served_in_order(&shop.sale(0), &ids, 20);
}

fn a_rush_outlasts_the_death_of_a_node(setup: Setup) {
    let database = Mysql::default();
    let mut nodes = [(); 2].map(|()| database.node_with(&setup.variables()));
    rush_through_queue(&nodes.each_ref().map(Server::the_sale), || nodes[1].kill());
}

fn a_crowd_that_waits_costs_no_query_each(setup: Setup) {
    const CROWD: usize = 500;
    let daemon = Daemon::start(&["--general-log", "--log-output=TABLE"]);
    let database = Mysql::on(&daemon);
    let shop = Shop::open_with(Database::Mysql(database.clone()), &setup.variables(), &stock(999));
    shop.database.block_orders();
    let sale = respond_async(&shop.sale(0));
    crowd(CROWD, |n| sale.buy(&n.to_string(), "x").expect(202));
    let waiting: Vec<_> = (0..CROWD)
        .map(|n| shop.nodes[1].send_raw(&raw_get(&format!("/orders/{n}?wait=30"))))
        .collect();
    // This request comes last, so all the others are waiting by the time that it is answered.
    assert_eq!(shop.sale(1).get("/orders/0?wait=1").expect(200)["status"], "queued");

    database.root().run("TRUNCATE mysql.general_log");
    shop.database.unblock_orders();
    for answer in waiting {
        assert!(std::io::read_to_string(answer).unwrap().contains(r#""confirmed""#));
    }
    let reads = database.root().count("mysql.general_log WHERE argument LIKE '%o.id IN (%'");
    assert!((1..CROWD / 10).contains(&reads), "{reads}");
}

fn a_change_of_queue_strands_no_ticket(setup: Setup) {
    let redis = Shape::Single.shared_durable();
    let other = if setup.redis.is_some() { "sql" } else { "redis" };
    for queue in ["none", other] {
        let mut shop = Shop::open(setup, &stock(2));
        shop.database.block_orders();
        let ids = shop.enqueue(3);
        shop.nodes.clear();
        let variables = format!("STOCKGATE_QUEUE={queue} STOCKGATE_REDIS={}", redis.url());
        shop.nodes.push(shop.database.node(&variables));

        let sale = shop.sale(0);
        assert_eq!(sale.get("/orders/o2").expect(200)["position"], 3);
        retry_on_503(|| sale.post("/pause")).expect(200);
        retry_on_503(|| sale.send("DELETE", "", "")).refused(409, "sale_has_tickets");
        assert_eq!(respond_async(&sale).buy("o0", "o0").expect(202)["position"], 1);
        retry_on_503(|| sale.post("/resume")).expect(200);
        shop.database.unblock_orders();
        assert_served_in_order(&sale, &ids, 2);
    }
}

fn an_unreadable_ticket_is_set_aside_and_blocks_nothing(setup: Setup) {
    let bodies = [
        "rubbish",
        r#"{"id":"n","buyer":"n","items":{"a":-5},"metadata":{}}"#,
        r#"{"id":"n","buyer":"n","items":{},"metadata":{}}"#,
    ];
    let redis = setup.redis.map(Servers::start_durable);
    let variables = queue_in(redis.as_ref());
    let mut shop = Shop::open_with(setup.database(), &variables, &stock(9));
    shop.database.block_orders();
    let (mut ids, sale) = (Vec::new(), respond_async(&shop.sale(0)));
    for (n, body) in bodies.into_iter().enumerate() {
        ids.push(format!("good{n}"));
        sale.buy(&ids[n], "x").expect(202);
        if let Some(redis) = &redis {
            let (shard, key) = &redis.keys("*:tickets")[0];
            let last: Vec<(String, redis::Value)> =
                shard.run(&format!("XREVRANGE {key} + - COUNT 1"));
            let next = last[0].0.trim_end_matches("-0").parse::<u64>().unwrap() + 1;
            shard.run::<()>(&format!("XADD {key} {next}-0 at 1 order {body}"));
        } else {
            sale.buy(&format!("bad{n}"), "x").expect(202);
        }
    }
    ids.push("last".into());
    sale.buy("last", "x").expect(202);
    shop.nodes.clear();
    for (n, body) in bodies.into_iter().enumerate() {
        shop.database
            .run(&format!("UPDATE stockgate_tickets SET body = '{body}' WHERE id = 'bad{n}'"));
    }
    shop.database.unblock_orders();
    let node = shop.database.node(&variables);
    let sale = node.the_sale();
    assert_served_in_order(&sale, &ids, 4);

    let kept = match &redis {
        Some(redis) => redis.shards[0].run(&format!("XLEN {}", redis.keys("*:unreadable")[0].1)),
        None => shop.database.count("stockgate_unreadable_tickets"),
    };
    assert_eq!((kept, sale.levels()), (3, [5, 0, 4]));
    let log = node.log();
    assert_eq!(log.matches("set aside a ticket that cannot be read").count(), 3, "{log}");
    assert!(log.contains("a quantity is not positive"), "{log}");
    sale.get("/orders/bad0").refused(404, "unknown_order");
}
