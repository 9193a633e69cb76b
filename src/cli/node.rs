//! A running server: a ledger, what stands in front of it, and the HTTP API, wired together.

use std::sync::Arc;

use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use crate::{
    admission::{self, Admission},
    http::{self, Keys, Routes},
    ledger::Ledger,
};

pub(super) struct Node {
    admission: Admission,
    server: JoinHandle<()>,
    stop: CancellationToken,
}

impl Node {
    pub fn start(
        listener: TcpListener,
        ledger: Arc<dyn Ledger>,
        front: admission::Settings,
        keys: Keys,
        max_connections: usize,
    ) -> Self {
        let (admission, stop) = (Admission::start(ledger, front), CancellationToken::new());
        let routes = Routes::new(admission.clone(), keys);
        let server = tokio::spawn(http::serve(listener, routes, max_connections, stop.clone()));
        Self { admission, server, stop }
    }

    /// Answers what is in flight, then closes the ledger.
    pub async fn stop(self) -> anyhow::Result<()> {
        self.stop.cancel();
        self.admission.wind_down();
        self.server.await?;
        self.admission.stop().await;
        Ok(())
    }
}
