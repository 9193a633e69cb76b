//! Starting with Redis, and refusing to.

use std::fs;

use serde_json::json;

use crate::support::{
    eventually,
    mysql::Mysql,
    process::{Folder, free_port},
    redis::{CLUSTER, SINGLE, Servers, Shape, totals_of},
    server::{Server, assert_start_refused, stock, with},
    tls::Certificates,
};

#[track_caller]
pub fn assert_refused(url: &str, cause: &str) {
    assert_start_refused("", &format!("--redis={url}"), cause);
}

/// The command in the manual that makes this user.
pub fn documented_user(name: &str, password: &str) -> String {
    let page = fs::read_to_string("docs/redis.md").unwrap();
    let grant = page.lines().find(|line| line.starts_with(&format!("ACL SETUSER {name} ")));
    grant.unwrap().replace("a-long-password", password)
}

/// Checks that a node uses this Redis for each gate, the cooldown and the lock.
pub fn assert_uses(url: &str, redis: &Servers) {
    for gate in ["lua", "watch"] {
        redis.masters().iter().for_each(|master| master.run("FLUSHALL"));
        let variables =
            format!("STOCKGATE_REDIS='{url}' STOCKGATE_GATE={gate} STOCKGATE_GUARD=redis-lock");
        let node = Mysql::default().node_with(&variables);
        let sale =
            node.sale(&with(stock(1), json!({"limit_per_buyer": 1, "cooldown_seconds": 60})));
        sale.buy("1", "x").expect(201);
        sale.post("/orders/1/cancel?force=true").expect(200);
        sale.buy("2", "y").expect(201);
        assert_eq!(
            totals_of(redis.masters(), "*:counts").get("taken:a"),
            Some(&2),
            "{}",
            node.log()
        );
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
        ("unix://hunter2/redis.sock".into(), "must be unix:///WHOLE/PATH"),
        ("unix:redis.sock".into(), "must be unix:///WHOLE/PATH"),
        ("redis:///2".into(), "must be unix:///WHOLE/PATH"),
        ("unix:///none/redis.sock&auth=hunter2".into(), "must be unix:///WHOLE/PATH"),
        ("unix:///none/redis.sock?auth=a&hunter2".into(), "as %26"),
        ("unix:///none/redis.sock?database=hunter2".into(), "the number of a database"),
        ("unix://:hunter2@/none/redis.sock?auth=hunter2".into(), "has two passwords"),
        ("redis://hunter2@/none/redis.sock".into(), "needs a colon before its password"),
        ("rediss:///none/redis.sock".into(), "a socket, which has no TLS"),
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
    let grant = documented_user("stockgate", "hunter2@/:");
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
fn a_tls_cluster_that_announces_addresses_which_its_certificate_lacks_is_refused_with_the_remedy() {
    let certificates = Certificates::for_names(&["localhost".into()]);
    let redis = Servers::start_with(Shape::Cluster, Some(&certificates));
    let port = redis.shards[0].port;
    let url = format!("rediss+cluster://localhost:{port}?ssl-ca={}", certificates.authority);
    assert_refused(&url, "not valid for name \"127.0.0.1\"");
    assert_refused(&url, "set cluster-announce-hostname");

    redis.run_everywhere("CONFIG SET cluster-announce-hostname localhost");
    redis.run_everywhere("CONFIG SET cluster-preferred-endpoint-type hostname");
    for shard in &redis.shards {
        eventually(|| shard.run::<String>("CLUSTER NODES").matches(",localhost").count() == 3);
    }
    assert_uses(&url, &redis);
}

#[test]
fn a_cluster_that_announces_addresses_which_the_node_cannot_reach_is_logged_as_that() {
    let dead = free_port();
    let mut for_the_first = Some(format!("--cluster-announce-port {dead}"));
    let redis =
        Servers::start_each_with(Shape::Cluster, || for_the_first.take().unwrap_or_default());
    let node = Server::start_after(&format!("export STOCKGATE_REDIS={}", redis.url()));
    eventually(|| node.log().contains("the Cluster announces this address"));
    assert!(node.log().contains(&format!("127.0.0.1:{dead}: ")), "{}", node.log());
}

#[test]
fn a_unix_socket_is_used_in_the_forms_that_php_clients_take() {
    let folder = Folder::new("stockgate-socket-");
    let path = format!("{}/redis.sock", folder.path.display());
    let redis = Servers::start_each_with(Shape::Single, || format!("--unixsocket {path}"));
    assert_uses(&format!("unix://{path}"), &redis);

    redis.run_everywhere(&documented_user("stockgate", "hunter2"));
    for (url, user, database) in [
        (path.clone(), "default", 0),
        (format!("unix:{path}?database=1"), "default", 1),
        (format!("redis://{path}/2"), "default", 2),
        (format!("redis://stockgate:hunter2@{path}?dbindex=3"), "stockgate", 3),
        (format!("redis+unix://stockgate@{path}?db=4&password=hunter2"), "stockgate", 4),
        (format!("unix://stockgate@{path}?auth=hunter2&database=5"), "stockgate", 5),
    ] {
        let node = Server::start_after(&format!("export STOCKGATE_REDIS='{url}'"));
        let clients: String = redis.shards[0].run("CLIENT LIST");
        let marks = [" flags=U ".into(), format!(" db={database} "), format!(" user={user} ")];
        let is_the_node = |client: &str| marks.iter().all(|mark| client.contains(mark));
        assert!(clients.lines().any(is_the_node), "{url}: {clients}");
        assert!(node.banner.contains(&path) && !node.banner.contains("hunter2"));
    }

    let node = Server::start_after(&format!("export STOCKGATE_REDIS={path}.typo"));
    eventually(|| node.log().contains("check the path"));
}

#[test]
fn a_redis_or_proxy_that_lacks_a_command_is_refused_with_advice_that_needs_no_setting() {
    let another_redis = "the address of the Redis behind it. If your provider blocks";
    // A command that is renamed to QUIT closes the connection, as twemproxy does for MULTI.
    for (settings, causes) in [
        ("EVAL hidden", ["unknown command", another_redis]),
        ("MULTI hidden", ["unknown command", another_redis]),
        ("TIME hidden", ["called from script", another_redis]),
        ("EVAL hidden --rename-command GET EVAL", ["wrong number of arguments", another_redis]),
        ("MULTI hidden --rename-command QUIT MULTI", ["when it gets MULTI", another_redis]),
        ("SELECT hidden", ["unknown command", "leave the number of the database out"]),
        ("INFO hidden", ["unknown command", "use --queue sql"]),
    ] {
        let settings = format!("--appendonly yes --rename-command {settings}");
        let redis = Servers::start_each_with(Shape::Single, || settings.clone());
        let export = format!("export STOCKGATE_REDIS={}/1", redis.url());
        for cause in causes {
            assert_start_refused(&export, "--queue=redis", cause);
        }
    }
}

#[test]
fn a_redis_that_lacks_watch_costs_no_sale_and_the_log_names_the_other_gate() {
    let redis = Servers::start_each_with(Shape::Single, || "--rename-command WATCH hidden".into());
    let node = Server::start_after(&format!(
        "export STOCKGATE_REDIS={} STOCKGATE_GATE=watch",
        redis.url()
    ));
    node.sale(&stock(1)).buy("1", "x").expect(201);
    eventually(|| node.log().contains("so use --gate lua"));
}

#[test]
fn a_managed_redis_with_no_append_only_file_is_refused_with_advice_that_works_there() {
    let redis = Servers::start_each_with(Shape::Single, || "--rename-command CONFIG hidden".into());
    let export = format!("export STOCKGATE_REDIS={} STOCKGATE_GATE=lua", redis.url());
    assert_start_refused(&export, "--queue=redis", "does not offer that, use --queue sql");
    let node = Server::start_after(&format!("{export} STOCKGATE_QUEUE=sql"));
    node.sale(&stock(1)).buy("1", "x").expect(201);
    eventually(|| redis.totals("*:counts").contains_key("taken:a"));
}

#[test]
fn any_live_host_leads_to_a_cluster() {
    let redis = Servers::start(Shape::Cluster);
    let dead = free_port();
    assert_uses(&redis.url().replace("//", &format!("//127.0.0.1:{dead},")), &redis);
}
