//! The HTTP API: its routes, and the server that carries them.

mod auth;
mod body;
mod connection;
mod events;
mod fields;
mod health;
mod orders;
mod path;
mod problem;
mod query;
mod routes;
mod sales;
mod server;
mod views;

pub use auth::Keys;
use axum::response::Response;
use problem::Problem;
pub use routes::Routes;
pub use server::{listen, serve};

use crate::{
    admission::Admission,
    domain::{Command, SaleId},
    ledger::{self, LedgerError, PATIENCE},
};

type Reply = Result<Response, Problem>;

struct Api {
    admission: Admission,
    keys: Keys,
}

impl Api {
    async fn run(&self, sale: &SaleId, command: Command) -> Reply {
        Ok(views::outcome(sale, &self.admission.submit(sale, command).await??))
    }
}

/// A read waits for the ledger no longer than a command does.
async fn in_time<T>(read: impl Future<Output = ledger::Result<T>>) -> ledger::Result<T> {
    tokio::time::timeout(PATIENCE, read).await.map_err(|_| LedgerError::TooSlow)?
}
