//! Accepts connections until told to stop, then lets those in flight finish.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use tokio::{
    net::{TcpListener, TcpSocket},
    sync::Semaphore,
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use super::{Routes, connection};
use crate::{ledger::REQUEST_TIMEOUT, metrics::METRICS};

/// A rush connects all at once. The system cuts this down to its own maximum.
const BACKLOG: u32 = 65_535;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// Long enough for every request that has been read to get its answer.
const DRAIN_TIMEOUT: Duration = REQUEST_TIMEOUT.saturating_add(Duration::from_secs(2));

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Serves until `stop`. Past `max_connections`, new connections wait in the system's backlog.
pub async fn serve(
    listener: TcpListener,
    routes: Routes,
    max_connections: usize,
    stop: CancellationToken,
) {
    let permits = Arc::new(Semaphore::new(max_connections));
    METRICS.connection_limit.set(max_connections.try_into().unwrap_or(i64::MAX));
    let mut connections = JoinSet::new();
    let accept = async {
        while let Ok(permit) = permits.clone().acquire_owned().await {
            while connections.try_join_next().is_some() {}
            match listener.accept().await {
                Ok((stream, _)) => {
                    let serving = connection::serve(stream, routes.clone(), stop.clone());
                    connections.spawn(async move {
                        METRICS.connections.inc();
                        serving.await;
                        METRICS.connections.dec();
                        drop(permit);
                    });
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    };
    stop.run_until_cancelled(accept).await;
    drop(listener);

    let drain = async { while connections.join_next().await.is_some() {} };
    if tokio::time::timeout(DRAIN_TIMEOUT, drain).await.is_err() {
        tracing::warn!(connections = connections.len(), "closing connections that did not finish");
        connections.shutdown().await;
    }
}
