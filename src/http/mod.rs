//! The HTTP API: its routes, and the server that carries them.

mod activity;
mod answer_counts;
mod auth;
mod body;
mod connection;
mod cors;
mod events;
mod export;
mod fields;
mod headers;
mod health;
mod openapi;
mod orders;
mod path;
mod problem;
mod query;
mod restore;
mod routes;
mod sales;
mod server;
mod spreadsheet;
mod stock_files;
mod table;
mod terms;
mod tokens;
mod views;
mod webhooks;

use std::sync::Arc;

pub use answer_counts::Answers;
pub use auth::Keys;
use axum::response::Response;
pub use cors::Origin;
use problem::Problem;
pub use routes::Routes;
pub use server::{listen, serve};
pub use views::event_json;

use crate::{
    admission::Admission,
    domain::{Command, SaleId},
    ledger::{self, Ledger, LedgerError, REQUEST_TIMEOUT},
    notify::{SharedReads, webhooks::Undelivered},
};

type Reply = Result<Response, Problem>;

pub struct Api {
    pub admission: Admission,
    pub answers: Answers,
    pub shared_reads: Arc<SharedReads>,
    pub keys: Keys,
    pub ledger: Arc<dyn Ledger>,
    pub origins: Vec<Origin>,
    pub sends_webhooks: bool,
}

impl Api {
    async fn run(&self, sale: &SaleId, command: Command) -> Reply {
        Ok(views::outcome(sale, &self.admission.submit(sale, command).await??))
    }

    fn undelivered(&self) -> Undelivered<'_> {
        Undelivered { outbox: self.ledger.outbox(), is_sent_here: self.sends_webhooks }
    }
}

/// Gives a read of the ledger the same timeout as a command.
async fn with_timeout<T>(read: impl Future<Output = ledger::Result<T>>) -> ledger::Result<T> {
    tokio::time::timeout(REQUEST_TIMEOUT, read).await.map_err(|_| LedgerError::TooSlow)?
}
