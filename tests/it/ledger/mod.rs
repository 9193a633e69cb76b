mod mysql;
mod sqlite;
pub mod suite;

use std::time::Instant;

use stockgate::{
    domain::{Command, Decision, SaleId},
    ledger::{Batch, Ledger, Range, Result},
};

use crate::support::{
    FOREVER,
    commands::{commands, told},
};

pub const EVERYTHING: Range = Range { after: 0, limit: 1000 };

pub fn sale(name: &str) -> SaleId {
    name.parse().unwrap()
}

async fn try_commit(ledger: &dyn Ledger, name: &str, commands: Vec<Command>) -> Result<Decision> {
    let deadline = Instant::now() + FOREVER;
    ledger.commit(Batch { sale: sale(name), commands: commands.into(), deadline }).await
}

/// Commits one batch, and gives its answers in words.
pub async fn commit(ledger: &dyn Ledger, name: &str, texts: &[impl AsRef<str>]) -> Vec<String> {
    try_commit(ledger, name, commands(texts)).await.unwrap().answers.iter().map(told).collect()
}

pub async fn problems(ledger: &dyn Ledger, name: &str) -> Vec<String> {
    ledger.audit(&sale(name)).await.unwrap().unwrap()
}

pub async fn assert_books_add_up(ledger: &dyn Ledger, name: &str) {
    assert_eq!(problems(ledger, name).await, [""; 0]);
}
