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
mod sales;
mod server;
mod views;

use std::sync::Arc;

pub use auth::Keys;
use axum::{
    Router,
    http::{Method, StatusCode},
    response::Response,
    routing::{get, post},
};
use problem::Problem;
pub use server::{listen, serve};

use crate::{
    domain::{Command, SaleId},
    engine::{Engine, PATIENCE},
    ledger::{self, LedgerError},
};

type Reply = Result<Response, Problem>;

struct Api {
    engine: Engine,
    keys: Keys,
}

impl Api {
    async fn run(&self, sale: &SaleId, command: Command) -> Reply {
        Ok(views::outcome(sale, &self.engine.submit(sale, command).await??))
    }
}

/// A read waits for the ledger no longer than a command does.
async fn in_time<T>(read: impl Future<Output = ledger::Result<T>>) -> ledger::Result<T> {
    tokio::time::timeout(PATIENCE, read).await.map_err(|_| LedgerError::TooSlow)?
}

pub fn router(engine: Engine, keys: Keys) -> Router {
    Router::new()
        .route("/healthz", get(health::alive))
        .route("/readyz", get(health::ready))
        .route("/v1/sales", get(sales::list))
        .route("/v1/sales/{sale}", get(sales::show).put(sales::put).delete(sales::delete))
        .route("/v1/sales/{sale}/pause", post(sales::pause))
        .route("/v1/sales/{sale}/resume", post(sales::resume))
        .route("/v1/sales/{sale}/audit", get(sales::audit))
        .route("/v1/sales/{sale}/events", get(events::list))
        .route("/v1/sales/{sale}/orders", get(orders::list).post(orders::place))
        .route("/v1/sales/{sale}/orders/{id}", get(orders::show))
        .route("/v1/sales/{sale}/orders/{id}/confirm", post(orders::confirm))
        .route("/v1/sales/{sale}/orders/{id}/cancel", post(orders::cancel))
        .fallback(async || {
            Problem::new(StatusCode::NOT_FOUND, "not_found", "there is no such path")
        })
        .method_not_allowed_fallback(async |method: Method| {
            let detail = format!("this path does not take {method}");
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
        })
        .with_state(Arc::new(Api { engine, keys }))
}
