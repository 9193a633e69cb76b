//! Tells a wrong setting, which stops the start, from a Redis that is away.

use std::sync::Arc;

use super::{
    Address, Tag,
    connection::Connection,
    fault::{Fault, Result},
    server::{Failure, Server},
};

pub(super) async fn start(address: Address) -> anyhow::Result<Arc<Server>> {
    let (server, tag) = (Arc::new(Server::new(address.clone())), Tag::any());
    let started = async {
        check_any_host(&address).await?;
        server.reconnect(&tag).await
    };
    match started.await {
        Ok(()) => {}
        Err(fault) if fault.may_pass() => {
            server.report(Failure { tag, cause: fault.with_advice() });
        }
        Err(fault) => anyhow::bail!(fault.with_advice()),
    }
    Ok(server)
}

/// Asks each host by itself, since the client of a Cluster hides why one turned it away.
async fn check_any_host(address: &Address) -> Result<()> {
    let mut checked = Ok(());
    for host in &address.hosts {
        checked = check(address, host).await;
        if !checked.as_ref().is_err_and(Fault::may_pass) {
            break;
        }
    }
    checked
}

async fn check(address: &Address, host: &(String, u16)) -> Result<()> {
    let mut connection = Connection::to_host(address, host).await?;
    // Unlike INFO, this needs no right beyond our own keys.
    let in_two_slots = ["stockgate:a", "stockgate:b"];
    let is_cluster = match connection.query(redis::pipe().exists(&in_two_slots)).await {
        Ok(()) => false,
        Err(fault) if fault.code() == Some("CROSSSLOT") => true,
        Err(fault) => return Err(fault),
    };
    if is_cluster == address.is_cluster {
        return Ok(());
    }
    let kind = if is_cluster { "in a Cluster" } else { "a single server" };
    Err(Fault::Unfit(format!("it is {kind}; begin --redis with {}", address.scheme(is_cluster))))
}
