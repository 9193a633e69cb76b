//! A running server: the ledger, admission, notifications and HTTP, wired together.

use std::sync::Arc;

use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use crate::{
    admission::{self, Admission},
    http::{self, Answers, Api, Keys, Origin, Routes},
    ledger::Ledger,
    notify::{
        SharedReads,
        webhooks::{self, Sender},
    },
    web,
};

pub(super) struct Settings {
    pub admission: admission::Settings,
    pub keys: Keys,
    pub origins: Vec<Origin>,
    pub webhooks: Option<webhooks::Settings>,
    pub max_connections: usize,
}

pub(super) struct Node {
    admission: Admission,
    shared_reads: Arc<SharedReads>,
    sender: Option<Sender>,
    server: JoinHandle<()>,
    stop: CancellationToken,
}

impl Node {
    pub fn start(
        listener: TcpListener,
        ledger: Arc<dyn Ledger>,
        settings: Settings,
    ) -> anyhow::Result<Self> {
        let Settings { admission, keys, origins, webhooks, max_connections } = settings;
        let sender =
            webhooks.map(|settings| Sender::start(ledger.clone(), settings)).transpose()?;
        let shared_reads = Arc::new(SharedReads::new(ledger.clone()));
        let (admission, stop) =
            (Admission::start(ledger.clone(), admission), CancellationToken::new());
        let api = Api {
            admission: admission.clone(),
            answers: Answers::default(),
            shared_reads: shared_reads.clone(),
            keys,
            ledger,
            origins,
            sends_webhooks: sender.is_some(),
        };
        let routes = Routes::new(api, web::pages());
        let server = tokio::spawn(http::serve(listener, routes, max_connections, stop.clone()));
        Ok(Self { admission, shared_reads, sender, server, stop })
    }

    /// Answers what is in flight, then closes the ledger.
    pub async fn stop(self) -> anyhow::Result<()> {
        self.stop.cancel();
        self.admission.wind_down();
        self.shared_reads.wind_down();
        if let Some(sender) = self.sender {
            sender.stop().await;
        }
        self.server.await?;
        self.admission.stop().await;
        Ok(())
    }
}
