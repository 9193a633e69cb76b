//! Real nodes that find their Redis through real Sentinels.

use std::slice;

use crate::{
    redis_faults::{DOWN, UP, nodes_on_url},
    redis_start::{assert_refused, assert_uses, documented_user},
    support::{
        eventually,
        mysql::Mysql,
        redis::{SINGLE, Shard, totals_of},
        rush::{rush_through, rush_through_queue},
        sentinel::Sentinels,
        server::{Server, assert_start_refused, stock},
        tls::Certificates,
    },
};

/// Waits until the server is a master, because a replica shows its master's gate too.
fn assert_gate_is_on(server: &Shard, node: &Server) {
    let name = format!("after{}-{}", node.api.address.port(), server.port);
    let (sale, mut orders) = (node.api.under(&format!("/v1/sales/{name}")), 0..);
    eventually(|| server.run::<String>("INFO replication").contains("role:master"));
    sale.put("", &stock(9999)).expect(201);
    eventually(|| {
        sale.buy(&orders.next().unwrap().to_string(), "x").expect(201);
        totals_of(slice::from_ref(server), &format!("*:{name}:*:counts")).contains_key("taken:a")
    });
}

#[test]
fn a_master_killed_in_mid_rush_costs_no_sale_and_the_gate_moves_to_its_replica() {
    let mut watched = Sentinels::start(3, None);
    let nodes = nodes_on_url(&watched.url());
    rush_through(&nodes.each_ref().map(Server::the_sale), || {
        watched.redis.shards[0].process.kill();
        watched.sentinels[0].process.kill();
    });
    for node in &nodes {
        assert_gate_is_on(&watched.redis.shards[1], node);
        eventually(|| node.log().contains(UP));
        assert!(node.log().contains(DOWN));
        node.the_sale().buy("late", "late").refused(409, "sold_out");
    }
    rush_through(&nodes.each_ref().map(|node| node.api.under("/v1/sales/next")), || {});
}

#[test]
fn a_queue_whose_master_is_killed_in_mid_rush_goes_on_and_sells_exactly_the_stock() {
    let (mut watched, database) = (Sentinels::start(3, None), Mysql::default());
    let variables =
        format!("STOCKGATE_REDIS={} STOCKGATE_QUEUE=redis STOCKGATE_GATE=lua", watched.url());
    let nodes = [(); 2].map(|()| database.node_with(&variables));
    rush_through_queue(&nodes.each_ref().map(Server::the_sale), || {
        watched.redis.shards[0].process.kill();
    });
    for node in &nodes {
        eventually(|| node.log().contains(UP));
        assert!(node.log().contains("taking no orders until Redis works"));
    }
}

#[test]
fn nodes_leave_a_master_that_is_demoted_alive() {
    let watched = Sentinels::start(3, None);
    let nodes = nodes_on_url(&watched.url());
    rush_through(&nodes.each_ref().map(Server::the_sale), || {
        eventually(|| watched.sentinels[0].try_run::<()>("SENTINEL FAILOVER shop").is_ok());
    });
    let [old, new] = &watched.redis.shards[..] else { unreachable!() };
    // Sentinel closes the connections of a server as it demotes it.
    eventually(|| {
        old.try_run::<String>("INFO replication").is_ok_and(|info| info.contains("role:slave"))
    });
    for node in &nodes {
        assert_gate_is_on(new, node);
    }
}

/// The two Sentinels do not know each other, as in a split network. The old master is never
/// demoted, so it goes on taking writes, and the first Sentinel goes on naming it.
#[test]
fn the_sentinel_that_knows_of_the_latest_failover_is_believed() {
    let (stale, current) = (Sentinels::start(1, None), Sentinels::start(1, None));
    let both =
        format!("127.0.0.1:{},127.0.0.1:{}", stale.sentinels[0].port, current.sentinels[0].port);
    let variables =
        format!("export STOCKGATE_GATE=lua STOCKGATE_REDIS=redis+sentinel://{both}/shop");
    current.sentinels[0].process.signal("STOP");
    let early = Server::start_after(&variables);
    assert_gate_is_on(&stale.redis.shards[0], &early);
    current.sentinels[0].process.signal("CONT");

    eventually(|| current.sentinels[0].try_run::<()>("SENTINEL FAILOVER shop").is_ok());
    let new = &current.redis.shards[1];
    let moved = format!("Sentinel has made 127.0.0.1:{} the master", new.port);
    eventually(|| early.log().contains(&moved));
    assert_gate_is_on(new, &early);
    assert_gate_is_on(new, &Server::start_after(&variables));
}

#[test]
fn a_node_keeps_its_master_with_no_sentinel_and_starts_with_none() {
    let mut watched = Sentinels::start(1, None);
    let variables = format!("export STOCKGATE_GATE=lua STOCKGATE_REDIS={}", watched.url());
    let early = Server::start_after(&variables);
    let sentinel = format!("Sentinel 127.0.0.1:{}", watched.sentinels[0].port);
    watched.sentinels[0].process.kill();
    eventually(|| early.log().contains(&format!("cannot ask {sentinel}")));
    assert_gate_is_on(&watched.redis.shards[0], &early);

    let late = Server::start_after(&variables);
    eventually(|| late.log().contains(&format!("{DOWN} until it works: {sentinel}")));
    watched.sentinels[0].restart();
    assert_gate_is_on(&watched.redis.shards[0], &late);
    eventually(|| early.log().contains(&format!("{sentinel} answers again")));
    assert_eq!(early.log().matches("cannot ask").count(), 1);
}

#[test]
fn sentinels_and_their_master_have_separate_logins_and_share_tls() {
    let certificates = Certificates::default();
    let watched = Sentinels::start(1, Some(&certificates));
    watched.redis.run_everywhere(&documented_user("stockgate", "hunter2"));
    watched.sentinels[0].run::<()>(&documented_user("stockgate-sentinel", "hunter2+&"));
    watched.sentinels[0].run::<()>("ACL SETUSER default resetpass >hunter2-default");
    let url = watched.url().replace("redis+sentinel://", "rediss+sentinel://stockgate:hunter2@");
    let url = format!("{url}?ssl-ca={}", certificates.authority);

    assert_refused(&url, "as ?sentinel-password=PASSWORD");
    assert_refused(&format!("{url}&sentinel-password=hunter2"), "check sentinel-password");
    let node = Server::start_after(&format!(
        "export STOCKGATE_REDIS='{url}&sentinel-password=hunter2-default'"
    ));
    assert_eq!(node.log(), "");
    let url = format!("{url}&sentinel-user=stockgate-sentinel&sentinel-password=hunter2+%26");
    assert_uses(&url, &watched.redis);

    let replica = &watched.redis.shards[1];
    replica.run::<()>("ACL DELUSER stockgate");
    assert_refused(&url, &format!("{}: WRONGPASS", replica.port));
}

#[test]
fn a_sentinel_url_that_cannot_work_names_the_cause_and_hides_the_password() {
    let watched = Sentinels::start(1, None);
    let (url, port) = (watched.url(), watched.sentinels[0].port);
    for (url, cause) in [
        (url.replace("/shop", ""), "needs the master's name"),
        (url.replace("/shop", "/shpo"), "one that SENTINEL MASTERS lists"),
        (format!("{url}/hunter2"), "the number of a database"),
        (format!("{url}/99"), "DB index is out of range"),
        (format!("{url}?sentinel-user=hunter2"), "needs a sentinel-password"),
        (format!("{url}?sentinel-password=hunter2"), "leave sentinel-password out"),
        (format!("{url}?sentinel-password=a@hunter2"), "written as %40"),
        (format!("{url}?sentinel-password=a&hunter2"), "as %26"),
        (format!("{url}&sentinel-password=hunter2"), "must be redis+sentinel://"),
        (format!("redis://127.0.0.1:{port}"), "a Sentinel; begin --redis with redis+sentinel://"),
        (format!("redis+sentinel://127.0.0.1:{}/shop", SINGLE.shards[0].port), "not a Sentinel"),
    ] {
        assert_refused(&url, cause);
    }

    let replica = &watched.redis.shards[1];
    replica.run::<()>("CONFIG SET appendonly no");
    let cause = format!("{}: it has no append-only file", replica.port);
    assert_start_refused(&format!("export STOCKGATE_REDIS={url}"), "--queue=redis", &cause);
}

#[test]
fn a_sentinel_that_announces_an_address_which_the_certificate_lacks_is_refused_with_the_remedy() {
    let certificates = Certificates::for_names(&["localhost".into()]);
    let watched = Sentinels::start(1, Some(&certificates));
    let port = watched.sentinels[0].port;
    let url = format!("rediss+sentinel://localhost:{port}/shop?ssl-ca={}", certificates.authority);
    assert_refused(&url, "set resolve-hostnames and announce-hostnames to yes");

    let [master, replica] = &watched.redis.shards[..] else { unreachable!() };
    replica.run::<()>("CONFIG SET replica-announce-ip localhost");
    master.run::<()>("CLIENT KILL TYPE replica");
    eventually(|| master.run::<String>("INFO replication").contains("ip=localhost"));
    for command in [
        "CONFIG SET resolve-hostnames yes",
        "CONFIG SET announce-hostnames yes",
        "REMOVE shop",
        &format!("MONITOR shop localhost {} 1", master.port),
    ] {
        watched.sentinels[0].run::<()>(&format!("SENTINEL {command}"));
    }
    assert_uses(&url, &watched.redis);
}
