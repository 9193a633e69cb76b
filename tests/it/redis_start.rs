//! Starting with Redis, and refusing to.

use std::fs;

use serde_json::json;

use crate::support::{
    mysql::Mysql,
    process::free_port,
    redis::{CLUSTER, SINGLE, Servers, Shape},
    server::{Server, assert_start_refused, stock, with},
    tls::Certificates,
};

fn assert_refused(url: &str, cause: &str) {
    assert_start_refused("", &format!("--redis={url}"), cause);
}

/// Checks that a node uses this Redis for each gate, the cooldown and the lock.
fn assert_uses(url: &str, redis: &Servers) {
    for gate in ["lua", "watch"] {
        redis.run_everywhere("FLUSHALL");
        let variables =
            format!("STOCKGATE_REDIS='{url}' STOCKGATE_GATE={gate} STOCKGATE_GUARD=redis-lock");
        let node = Mysql::default().node_with(&variables);
        let sale =
            node.sale(&with(stock(1), json!({"limit_per_buyer": 1, "cooldown_seconds": 60})));
        sale.buy("1", "x").expect(201);
        sale.post("/orders/1/cancel?force=true").expect(200);
        sale.buy("2", "y").expect(201);
        assert_eq!(redis.totals("*:counts").get("taken:a"), Some(&2), "{}", node.log());
        sale.post("/pause").expect(200);
        sale.delete(1).expect(204);
        let said = node.log() + &node.banner;
        assert!(
            said.contains(&format!("{gate} gate"))
                && !said.contains("hunter2")
                && !said.contains("without Redis"),
            "{said}"
        );
    }
}

#[test]
fn flags_that_cannot_work_together_say_what_to_add() {
    let (redis, mysql) = (
        format!("STOCKGATE_REDIS={}", SINGLE.url()),
        format!("STOCKGATE_DATABASE={}", Mysql::default().url()),
    );
    for (variables, flag, cause) in [
        ("A=", "--gate=lua", "--gate needs Redis; add --redis"),
        ("A=", "--gate=watch", "--gate needs Redis; add --redis"),
        (&mysql, "--guard=redis-lock", "--guard redis-lock needs Redis; add --redis"),
        (&redis, "--guard=redis-lock", "--guard is for MySQL; add --database"),
        (&redis, "--segments=8", "use --gate lua"),
        (&format!("{redis} STOCKGATE_GATE=watch"), "--segments=8", "use --gate lua"),
        (&redis, "--gate=multi", "none, lua, watch"),
        (&redis, "--segments=0", "1..=64"),
        (&redis, "--segments=65", "1..=64"),
        ("A=", "--max-rate=0", "1..=1000000"),
    ] {
        assert_start_refused(&format!("export {variables}"), flag, cause);
    }
}

#[test]
fn an_empty_variable_is_unset_unless_it_is_the_database() {
    let empty = ["REDIS", "GATE", "SEGMENTS", "MAX_RATE", "GUARD", "ALLOW_UNSYNCED_COMMITS"];
    let server =
        Server::start_after(&empty.map(|name| format!("export STOCKGATE_{name}=\n")).concat());
    server.sale(&stock(1)).buy("1", "x").expect(201);
    assert_start_refused("export STOCKGATE_DATABASE=", "--gate=none", "--database must be");
}

#[test]
fn a_redis_url_that_cannot_work_names_the_cause_and_hides_the_password() {
    let (single, cluster) = (SINGLE.shards[0].port, CLUSTER.shards[0].port);
    for (url, cause) in [
        (format!("127.0.0.1:{single}"), "must begin with redis://"),
        (format!("tcp://:hunter2@127.0.0.1:{single}"), "must begin with redis://"),
        (format!("redis://hunter2@127.0.0.1:{single}"), "needs a colon before its password"),
        (format!("redis://:a/hunter2@127.0.0.1:{single}"), "written as %40"),
        (format!("redis://:hunter2#@127.0.0.1:{single}"), "written as %40"),
        (format!("redis://127.0.0.1:1/hunter2@127.0.0.1:{single}"), "written as %40"),
        ("redis://:hunter2".into(), "must be redis://:PASSWORD@HOST"),
        (format!("redis://127.0.0.1:{single}?password=hunter2"), "no ?options but one ssl-ca"),
        (format!("redis://127.0.0.1:{single}/hunter2"), "the number of a database"),
        (format!("redis://127.0.0.1:{single}/99"), "DB index is out of range"),
        (format!("redis://127.0.0.1:{single}?ssl-ca=ca.pem"), "must begin with rediss"),
        (format!("rediss://127.0.0.1:{single}?ssl-ca=ca.pem"), "ca.pem, that cannot be read"),
        (format!("rediss://127.0.0.1:{single}?ssl-ca=ca.pem?password=hunter2"), "ca.pem, that"),
        (format!("redis://127.0.0.1:{single},127.0.0.1:{single}"), "only redis+cluster://"),
        (format!("redis+cluster://127.0.0.1:{cluster}/1"), "a Cluster has only 0"),
        (
            format!("redis://127.0.0.1:{cluster}"),
            "in a Cluster; begin --redis with redis+cluster://",
        ),
        (
            format!("redis+cluster://127.0.0.1:{single}"),
            "a single server; begin --redis with redis://",
        ),
    ] {
        assert_refused(&url, cause);
    }
}

#[test]
fn the_documented_user_has_every_right_that_a_node_needs() {
    let page = fs::read_to_string("docs/redis.md").unwrap();
    let grant = page.split("```text\n").find(|block| block.starts_with("ACL SETUSER")).unwrap();
    let grant = grant.split_once("```").unwrap().0.replace("a-long-password", "hunter2@/:");
    for shape in Shape::BOTH {
        let redis = Servers::start(shape);
        let login = |login: &str| redis.url().replace("//", &format!("//{login}@"));
        for shard in &redis.shards {
            assert_refused(&login("stockgate:hunter2%40%2F%3A"), "WRONGPASS");
            shard.run::<()>(&grant);
        }
        assert_uses(&login("stockgate:hunter2%40%2F%3A"), &redis);
        assert_refused(&login("stockgate:hunter2"), "WRONGPASS: invalid username-password pair");
        assert_refused(&login(":hunter2"), "leave the password out");
        for right in ["-eval", "-time", "-@transaction", "resetkeys"] {
            redis.run_everywhere(&format!("{grant} {right}"));
            assert_refused(&login("stockgate:hunter2%40%2F%3A"), "that docs/redis.md lists");
        }

        redis.run_everywhere("CONFIG SET requirepass hunter2");
        assert_refused(&redis.url(), "give it as redis://:PASSWORD@");
        let node = Server::start_after(&format!("export STOCKGATE_REDIS={}", login(":hunter2")));
        assert_eq!(node.log(), "");
    }
}

#[test]
fn tls_to_redis_is_used_on_request_and_checks_the_server() {
    let (ours, others) = (Certificates::default(), Certificates::default());
    for shape in Shape::BOTH {
        let redis = Servers::start_with(shape, Some(&ours));
        let url = redis.url().replace("redis", "rediss");
        assert_uses(&format!("{url}?ssl-ca={}", ours.authority_from_notepad()), &redis);
        assert_refused(&url, "UnknownIssuer; give the authority");
        assert_refused(&format!("{url}?ssl-ca={}", others.authority), "invalid peer certificate");
        let by_name = url.replace("127.0.0.1", "localhost");
        assert_refused(&format!("{by_name}?ssl-ca={}", ours.authority), "not valid for name");
    }
}

#[test]
fn any_live_host_leads_to_a_cluster() {
    let redis = Servers::start(Shape::Cluster);
    let dead = free_port();
    assert_uses(&redis.url().replace("//", &format!("//127.0.0.1:{dead},")), &redis);
}
