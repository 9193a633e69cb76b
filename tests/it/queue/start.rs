//! Starting with a queue, and refusing to.

use std::{fs, process::Command};

use redis::InfoDict;

use crate::support::{
    assert_succeeds, eventually,
    mysql::Mysql,
    process::{Folder, installed},
    redis::{SINGLE, Servers, Shape, Shard},
    server::{Server, assert_start_refused, stock},
    shop::{Setup, Shop, assert_served_in_order, queue_in},
};

#[test]
fn queue_flags_that_cannot_work_say_what_to_add() {
    for (variables, flag, cause) in [
        ("A=", "--queue=redis", "--queue redis needs Redis; add --redis"),
        ("A=", "--queue=kafka", "none, sql, redis"),
        ("A=", "--max-backlog=5", "add --queue sql or --queue redis"),
        ("STOCKGATE_QUEUE=sql", "--max-backlog=0", "1..=1000000000"),
    ] {
        assert_start_refused(&format!("export {variables}"), flag, cause);
    }
}

#[test]
fn a_redis_that_could_drop_tickets_is_refused_with_the_setting_to_change() {
    for shape in Shape::BOTH {
        let redis = Servers::start_durable(shape);
        // In a Cluster, not the member that the node is told of.
        let (shard, export) =
            (redis.shards.last().unwrap(), format!("export {}", queue_in(Some(&redis))));
        for (setting, unfit, fit, remedy) in [
            ("maxmemory-policy", "allkeys-lru", "volatile-lru", "set maxmemory-policy noeviction"),
            ("appendonly", "no", "yes", "set appendonly yes"),
        ] {
            shard.run::<()>(&format!("CONFIG SET {setting} {unfit}"));
            assert_start_refused(&export, "--gate=none", remedy);
            assert_start_refused(&export, "--gate=none", &shard.port.to_string());
            shard.run::<()>(&format!("CONFIG SET {setting} {fit}"));
        }
        Server::start_after(&export).sale(&stock(1)).buy("1", "x").expect(201);
    }
}

/// The installed server, with another version written into a copy of it.
#[test]
fn a_redis_that_is_too_old_for_a_queue_is_refused() {
    let info: InfoDict = SINGLE.shards[0].run("INFO server");
    let version: String = info.get("redis_version").unwrap();
    let older = format!("5{}", &version[1..]);
    let (folder, mut program) =
        (Folder::new("stockgate-old-"), fs::read(installed("redis-server")).unwrap());
    for at in 0..program.len() {
        if program[at..].starts_with(version.as_bytes()) {
            program[at] = b'5';
        }
    }
    let [patched, copy] = ["patched", "redis-server"].map(|name| folder.path.join(name));
    fs::write(&patched, program).unwrap();
    // A child that another test forks meanwhile would keep our own copy busy.
    assert_succeeds(Command::new("install").args([&patched, &copy]));

    let old = Shard::start_program(copy, Shape::Single, None, "--appendonly yes");
    let export = format!("export STOCKGATE_REDIS={}", Shape::Single.url(old.port));
    let cause = format!("its version is {older}, and a queue needs Redis 6.2 or later");
    assert_start_refused(&export, "--queue=redis", &cause);
}

#[test]
fn a_redis_that_comes_back_with_no_append_only_file_is_not_used() {
    let mut redis = Servers::start(Shape::Single);
    redis.run_everywhere("CONFIG SET appendonly yes");
    let node = Server::start_after(&format!("export {}", queue_in(Some(&redis))));
    let sale = node.sale(&stock(1));
    redis.shards[0].restart();
    eventually(|| node.log().contains("set appendonly yes"));
    sale.buy("1", "x").refused(503, "unavailable");
    redis.run_everywhere("CONFIG SET appendonly yes");
    eventually(|| sale.buy("1", "x").status == 201);
}

#[test]
fn the_documented_redis_rights_are_enough_for_the_queue() {
    let right_in = |page| {
        let page = fs::read_to_string(page).unwrap();
        page.lines().find(|line| line.starts_with("ACL SETUSER stockgate ")).unwrap().to_owned()
    };
    for shape in Shape::BOTH {
        let redis = Servers::start_durable(shape);
        redis.run_everywhere(&right_in("docs/redis.md"));
        let variables = queue_in(Some(&redis)).replace("://", "://stockgate:a-long-password@");
        assert_start_refused(&format!("export {variables}"), "--gate=none", "give the user +info");

        redis.run_everywhere(&right_in("docs/queues.md"));
        let shop = Shop::open_with(Setup::sqlite().database(), &variables, &stock(2));
        shop.database.block_orders();
        let ids = shop.enqueue(3);
        shop.database.unblock_orders();
        assert_served_in_order(&shop.sale(0), &ids, 2);
        assert!(!shop.nodes[0].log().contains("Redis"), "{}", shop.nodes[0].log());
    }
}

#[test]
fn a_first_start_with_a_queue_needs_no_right_to_alter_tables_that_are_up_to_date() {
    let database = Mysql::default();
    let plain = database.node_with("");
    database.root().run(&format!("REVOKE CREATE, ALTER ON {0}.* FROM {0}", database.name));
    plain.sale(&stock(2)).buy("1", "x").expect(201);
    plain.the_sale().get("/orders?status=rejected").expect(200);

    database.node_with("STOCKGATE_QUEUE=sql").the_sale().buy("2", "x").expect(201);
    assert_eq!(plain.the_sale().order_ids("status=confirmed"), ["1", "2"]);
}
