//! Brings Redis into use, at the start and after a failure, and logs each outage once.
//!
//! 1. While Redis is up, a task pings it once a second, and asks any Sentinels for the master.
//! 2. The first call or ping that fails drops the shared connection. Later calls fail at once.
//! 3. The task reconnects twice a second. It puts a new connection in use only after that
//!    connection has written to the shard that failed.
//! 4. After three good pings in a row, the log says that the outage is over.

use std::{sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::{
    Tag, diagnosis,
    fault::Fault,
    server::{Failure, Server},
};

const PING_INTERVAL: Duration = Duration::from_secs(1);
/// Calls from before the failure have ended by then, so their errors cannot drop the new connection.
const RECONNECT_INTERVAL: Duration = Duration::from_millis(500);
/// A Redis that is nearly full, or nearly too slow, comes and goes. This count logs that as one
/// outage.
const PINGS_TO_RECOVER: u32 = 3;

/// Connects, and starts the monitoring task. Fails for a wrong setting, but not for an unreachable
/// Redis.
pub(super) async fn start(server: Arc<Server>) -> anyhow::Result<()> {
    let (tag, mut pings_to_recover) = (Tag::any(), 0);
    let connected = server.reconnect(&tag).await;
    // Diagnose even after connecting: each replica and each member of a Cluster has its own logins,
    // and one may lack ours.
    let found = diagnosis::find_fault(&server.discovery).await;
    match (found, connected) {
        (Some(fault), _) | (_, Err(fault)) if !fault.is_transient() => {
            anyhow::bail!(fault.with_advice())
        }
        (found, Err(fault)) => {
            log_outage(&server, &found.unwrap_or(fault).with_advice_for_start());
            pings_to_recover = PINGS_TO_RECOVER;
        }
        (Some(fault), Ok(())) => {
            tracing::warn!("one server of Redis cannot be used: {}", fault.with_advice_for_start());
        }
        (None, Ok(())) => {}
    }
    tokio::spawn(async move {
        if pings_to_recover > 0 {
            reconnect(&server, &tag, String::new()).await;
        }
        monitor(&server, pings_to_recover).await;
    });
    Ok(())
}

async fn monitor(server: &Server, mut pings_to_recover: u32) {
    loop {
        let Ok(Failure { tag, fault }) = timeout(PING_INTERVAL, server.next_failure()).await else {
            if server.ping().await.is_ok() && pings_to_recover > 0 {
                pings_to_recover -= 1;
                if pings_to_recover == 0 {
                    tracing::info!("Redis works again");
                }
            }
            continue;
        };
        let cause = explain(server, fault).await.with_advice();
        if pings_to_recover == 0 {
            log_outage(server, &cause);
        }
        pings_to_recover = PINGS_TO_RECOVER;
        reconnect(server, &tag, cause).await;
    }
}

async fn reconnect(server: &Server, tag: &Tag, mut logged: String) {
    loop {
        sleep(RECONNECT_INTERVAL).await;
        let Err(fault) = server.reconnect(tag).await else { return };
        // Log a fault that waiting will not cure, such as a Redis that came back with another
        // password.
        let fault = explain(server, fault).await;
        if !fault.is_transient() && fault.with_advice() != logged {
            logged = fault.with_advice();
            tracing::error!("Redis answers, and cannot be used: {logged}");
        }
    }
}

/// Looks for the cause of a broken connection, which names neither host nor cause. Redis's own
/// errors say enough.
async fn explain(server: &Server, fault: Fault) -> Fault {
    if matches!(fault, Fault::NewMaster(_))
        || fault.code().is_some_and(|code| !["MOVED", "CLUSTERDOWN"].contains(&code))
    {
        return fault;
    }
    diagnosis::find_fault(&server.discovery).await.unwrap_or(fault)
}

fn log_outage(server: &Server, cause: &str) {
    if server.holds_queue() {
        tracing::error!("taking no orders until Redis works: {cause}");
    } else {
        tracing::warn!("selling without Redis until it works: {cause}");
    }
}
