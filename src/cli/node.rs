//! A running server: a ledger, its engine and the HTTP API, wired together.

use std::sync::Arc;

use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use crate::{
    engine::Engine,
    http::{self, Keys, Routes},
    ledger::Ledger,
};

pub(super) struct Node {
    engine: Engine,
    server: JoinHandle<()>,
    stop: CancellationToken,
}

impl Node {
    pub fn start(
        listener: TcpListener,
        ledger: Arc<dyn Ledger>,
        keys: Keys,
        max_connections: usize,
    ) -> Self {
        let (engine, stop) = (Engine::start(ledger), CancellationToken::new());
        let routes = Routes::new(engine.clone(), keys);
        let server = tokio::spawn(http::serve(listener, routes, max_connections, stop.clone()));
        Self { engine, server, stop }
    }

    /// Answers what is in flight, then closes the ledger.
    pub async fn stop(self) -> anyhow::Result<()> {
        self.stop.cancel();
        self.server.await?;
        self.engine.stop().await;
        Ok(())
    }
}
