//! Finds out what is wrong with Redis by asking each host directly, because the Cluster client
//! hides the cause.

use futures_util::future::join_all;
use redis::InfoDict;

use super::{
    Address,
    connection::Connection,
    fault::{Fault, Result},
};
use crate::plumbing::{ServerUrl, version_numbers};

/// Returns the first permanent fault, or else the first transient one.
pub(super) async fn find_fault(address: &Address) -> Option<Fault> {
    let checks = address.hosts.iter().map(async |host| {
        let fault = Box::new(check(address, host).await.err()?);
        Some(Fault::At { host: ServerUrl::host_and_port(&host.0, host.1), fault })
    });
    join_all(checks).await.into_iter().flatten().min_by_key(Fault::is_transient)
}

async fn check(address: &Address, host: &(String, u16)) -> Result<()> {
    let mut connection = Connection::to_host(address, host).await?;
    // A Cluster refuses keys of two slots. Unlike INFO, this test needs no rights beyond our own keys.
    let in_two_slots = ["stockgate:a", "stockgate:b"];
    let is_cluster = match connection.query(redis::pipe().exists(&in_two_slots)).await {
        Ok(()) => false,
        Err(fault) if fault.code() == Some("CROSSSLOT") => true,
        Err(fault) => return Err(fault),
    };
    if is_cluster != address.is_cluster {
        let kind = if is_cluster { "in a Cluster" } else { "a single server" };
        let scheme = address.scheme(is_cluster);
        return Err(Fault::Misconfigured(format!("it is {kind}; begin --redis with {scheme}")));
    }
    if address.holds_queue { check_keeps_tickets(&mut connection).await } else { Ok(()) }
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
            "its version is {version}, and a queue needs Redis 6.2 or later; upgrade it, or use --queue sql"
        ));
    }
    if persistence.get("aof_enabled") != Some(1_u8) {
        problems.push(
            "it has no append-only file, so a restart would lose queued orders; set appendonly yes"
                .into(),
        );
    }
    // Tickets have no expiry, so the volatile policies leave them alone.
    if let Some(policy) =
        memory.get::<String>("maxmemory_policy").filter(|policy| policy.starts_with("allkeys"))
    {
        problems.push(format!(
            "under {policy} it could evict queued orders; set maxmemory-policy noeviction"
        ));
    }
    if problems.is_empty() { Ok(()) } else { Err(Fault::Misconfigured(problems.join("; and "))) }
}
