//! Brings Redis back into use after a failure, and logs each outage once.

use std::{sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::{
    connection::PATIENCE,
    server::{Failure, Server},
};

const PULSE: Duration = Duration::from_secs(1);
/// Calls from before the failure have ended by then, and cannot be blamed on the new connection.
const BETWEEN_PROBES: Duration = PATIENCE.saturating_mul(2);
/// A Redis that is nearly full, or nearly too slow, comes and goes. That is one outage.
const PULSES_TO_RECOVER: u32 = 3;

pub(super) async fn watch_over(server: Arc<Server>) {
    let mut pulses_to_recover: u32 = 0;
    loop {
        let Ok(failure) = timeout(PULSE, server.next_failure()).await else {
            if server.take_pulse().await.is_ok() && pulses_to_recover > 0 {
                pulses_to_recover -= 1;
                if pulses_to_recover == 0 {
                    tracing::info!("Redis works again");
                }
            }
            continue;
        };
        if pulses_to_recover == 0 {
            tracing::warn!("selling without Redis until it works: {}", failure.cause);
        }
        pulses_to_recover = PULSES_TO_RECOVER;
        reconnect(&server, failure).await;
    }
}

async fn reconnect(server: &Server, Failure { tag, cause: mut logged }: Failure) {
    loop {
        sleep(BETWEEN_PROBES).await;
        let Err(fault) = server.reconnect(&tag).await else { return };
        // Such as a Redis that has come back with another password. Waiting will not cure that.
        if !fault.may_pass() && fault.to_string() != logged {
            logged = fault.to_string();
            tracing::error!("Redis is back, and cannot be used: {}", fault.with_advice());
        }
    }
}
