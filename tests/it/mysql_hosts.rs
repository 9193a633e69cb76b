//! A `--database` with several hosts.

use std::net::TcpListener;

use crate::{
    mysql_start::{assert_refused, assert_sells},
    support::{
        cluster::Cluster, eventually, process::free_port, server::stock, shop::retry_on_503,
    },
};

#[test]
fn a_node_starts_only_if_one_host_can_be_written() {
    let cluster = Cluster::with_replica();
    let [primary, replica] = [0, 1].map(|at| cluster.members[at].port);
    let (closed, silent) = (free_port(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = |ports: &[u16]| cluster.database.url_on(ports);

    assert_sells(&url(&[closed, silent.local_addr().unwrap().port(), replica, primary]), "");
    assert_refused(
        &url(&[replica, closed]),
        &format!(
            "no host can be written: 127.0.0.1:{replica} (it is read-only), \
             127.0.0.1:{closed} (Connection refused"
        ),
    );
    cluster.members[1].root().run("SET GLOBAL read_only = OFF");
    assert_refused(
        &cluster.url(),
        &format!("both 127.0.0.1:{primary} and 127.0.0.1:{replica} can be written"),
    );
}

#[test]
fn an_idle_node_follows_a_switchover_and_keeps_no_connection_to_the_old_primary() {
    let cluster = Cluster::with_replica();
    let node = cluster.node();
    let sale = node.sale(&stock(9));
    sale.buy("before", "x").expect(201);
    cluster.demote_primary();
    cluster.promote_replica();
    // The one that is left only watches the host.
    eventually(|| node.log().contains("now uses") && cluster.database.connections().len() == 1);
    sale.buy("after", "x").expect(201);
    assert_eq!([cluster.orders_on(0), cluster.orders_on(1)], [1, 2]);
}

#[test]
fn a_node_leaves_a_silent_primary_and_does_not_return_when_it_wakes_up_writable() {
    let mut cluster = Cluster::with_replica();
    let node = cluster.node();
    let sale = node.sale(&stock(9));
    sale.buy("before", "x").expect(201);
    cluster.demote_primary();
    cluster.members[0].root().run("SET GLOBAL read_only = OFF");
    retry_on_503(|| node.api.get("/readyz"));
    cluster.members[0].signal("STOP");
    cluster.promote_replica();
    assert!(retry_on_503(|| sale.buy("after", "x")).status < 300);

    cluster.members[0].signal("CONT");
    eventually(|| node.log().contains("and will not use"));
    cluster.members[1].kill();
    sale.buy("between", "x").refused(503, "unavailable");
    assert!(node.log().contains("no host can be written"));
    cluster.members[1].restart();
    retry_on_503(|| sale.buy("between", "x")).expect(201);
    assert_eq!([cluster.orders_on(0), cluster.orders_on(1)], [1, 3]);
}

#[test]
fn a_node_leaves_a_galera_member_that_is_cut_off_from_its_cluster() {
    let cluster = Cluster::galera();
    let node = cluster.node();
    let sale = node.sale(&stock(9));
    cluster.members[0].root().run("SET GLOBAL wsrep_provider_options = 'gmcast.isolate=1'");
    assert!(retry_on_503(|| sale.buy("1", "x")).status < 300);
    let moved = format!("now uses the database host 127.0.0.1:{}", cluster.members[1].port);
    assert!(node.log().contains(&moved));
    assert_eq!(cluster.node().the_sale().order_ids(""), ["1"]);
}
