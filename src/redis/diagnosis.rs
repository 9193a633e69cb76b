//! Finds out what is wrong with Redis by asking each host directly, because the Cluster client
//! hides the cause.

use futures_util::future::join_all;
use redis::{InfoDict, Pipeline};

use super::{
    Tag,
    address::{Address, Host},
    connection::Connection,
    discovery::{Discovery, add_new_hosts},
    fault::{Fault, Result, Role},
    script,
};
use crate::plumbing::version_numbers;

/// Returns the first permanent fault, or else the first transient one.
pub(super) async fn find_fault(discovery: &Discovery) -> Option<Fault> {
    let mut servers = match discovery.servers().await {
        Ok(servers) => servers,
        Err(fault) => return Some(fault),
    };
    let (mut faults, announced) = check_all(&discovery.address, &servers).await;
    // The Cluster client uses only the addresses that the Cluster announces. They can fail though
    // the addresses in `--redis` work.
    let checked = servers.len();
    add_new_hosts(&mut servers, announced, Role::NamedByCluster);
    faults.extend(check_all(&discovery.address, &servers[checked..]).await.0);
    Fault::most_serious(faults)
}

/// Returns the faults of these servers, and the members of a Cluster that they announce.
async fn check_all(address: &Address, servers: &[(Host, Role)]) -> (Vec<Fault>, Vec<Host>) {
    let results = join_all(servers.iter().map(|(host, _)| check(address, host))).await;
    let (mut faults, mut announced) = (Vec::new(), Vec::new());
    for ((host, role), result) in servers.iter().zip(results) {
        match result {
            Ok(members) => announced.extend(members),
            Err(fault) => faults.push(fault.at(host, *role)),
        }
    }
    (faults, announced)
}

async fn check(address: &Address, host: &Host) -> Result<Vec<Host>> {
    let mut connection = Connection::to_host(address, host).await?;
    check_topology(address, &mut connection).await?;
    if !address.is_cluster() {
        check_does_not_hang_up(address, host).await?;
    }
    if address.holds_queue {
        check_keeps_tickets(&mut connection).await?;
    }
    if address.is_cluster() { connection.cluster_members().await } else { Ok(Vec::new()) }
}

/// Checks that the server is of the kind that the scheme of `--redis` says.
async fn check_topology(address: &Address, connection: &mut Connection) -> Result<()> {
    // A Cluster refuses keys of two slots. Unlike INFO, this test needs no rights beyond our own keys.
    let in_two_slots = ["stockgate:a", "stockgate:b"];
    let (kind, suffix) = match connection.query(redis::pipe().exists(&in_two_slots)).await {
        Ok(()) if address.is_cluster() => ("a single server", ""),
        Ok(()) => return Ok(()),
        Err(fault) if fault.code() == Some("CROSSSLOT") => {
            if address.is_cluster() {
                return Ok(());
            }
            ("in a Cluster", "+cluster")
        }
        Err(fault) => {
            let is_sentinel = fault.code() == Some("ERR")
                && connection
                    .query::<()>(redis::pipe().cmd("SENTINEL").arg("MASTERS"))
                    .await
                    .is_ok();
            if !is_sentinel {
                return Err(fault);
            }
            ("a Sentinel", "+sentinel")
        }
    };
    let scheme = address.scheme(suffix);
    Err(Fault::Misconfigured(format!("it is {kind}; begin --redis with {scheme}")))
}

/// Finds a proxy such as twemproxy, which closes the connection at a command that it does not take.
/// That would otherwise look like an outage that never ends.
async fn check_does_not_hang_up(address: &Address, host: &Host) -> Result<()> {
    let key = Tag::any().key("probe");
    let mut read = redis::pipe();
    read.exists(&key);
    let hangs_up_on = async |commands: &Pipeline| {
        let mut connection = Connection::to_host(address, host).await?;
        connection.query::<()>(&read).await?;
        let reply = connection.query::<()>(commands).await;
        Result::<_>::Ok(matches!(reply, Err(Fault::Driver(error)) if error.is_io_error()))
    };
    let mut transaction = read.clone();
    transaction.atomic();
    for (name, commands) in [("MULTI", transaction), ("EVAL", script("return 1", &[&key]))] {
        // A server that dies closes a connection too, but it does not do so twice.
        if hangs_up_on(&commands).await? && hangs_up_on(&commands).await? {
            return Err(Fault::Unsupported(format!(
                "it closes the connection when it gets {name}"
            )));
        }
    }
    Ok(())
}

/// Checks that Redis is safe for a queue. It uses INFO, because hosted servers often disable CONFIG.
async fn check_keeps_tickets(connection: &mut Connection) -> Result<()> {
    let mut ask = redis::pipe();
    ask.cmd("INFO").arg("persistence").cmd("INFO").arg("memory").cmd("INFO").arg("server");
    let (persistence, memory, server): (InfoDict, InfoDict, InfoDict) =
        connection.query(&ask).await?;
    // While Redis loads its data, it reports that it has no append-only file.
    if persistence.get("loading") == Some(1_u8) {
        return Err(Fault::Refused {
            code: "LOADING".into(),
            detail: "it is loading its data".into(),
        });
    }
    let mut problems = Vec::new();
    // An older Redis takes tickets, but lacks the XTRIM MINID that removes them.
    if let Some(version) =
        server.get::<String>("redis_version").filter(|version| version_numbers(version).lt([6, 2]))
    {
        problems.push(format!(
            "its version is {version}, and a queue needs Redis 6.2 or later; upgrade it"
        ));
    }
    if persistence.get("aof_enabled") != Some(1_u8) {
        problems.push(
            "it has no append-only file, so a restart would lose queued orders; set appendonly yes, \
            which a managed Redis may call AOF persistence"
                .into(),
        );
    }
    // Tickets have no expiry, so the volatile policies leave them alone.
    if let Some(policy) =
        memory.get::<String>("maxmemory_policy").filter(|policy| policy.starts_with("allkeys"))
    {
        problems.push(format!(
            "under {policy} it could evict queued orders; set maxmemory-policy noeviction, \
            which a managed Redis may call the eviction policy"
        ));
    }
    if problems.is_empty() {
        return Ok(());
    }
    Err(Fault::Misconfigured(format!(
        "{}. If your provider does not offer that, use --queue sql, which keeps the queue in the \
        database and needs no setting of Redis",
        problems.join("; and ")
    )))
}
