mod mysql;
mod sqlite;
pub mod suite;
mod write_plan;

use std::time::Instant;

use stockgate::{
    domain::{Command, Cooldown, Decision, SaleId},
    ledger::{Batch, Ledger, Range, Result},
};

use crate::support::{
    FOREVER,
    commands::{commands, summary},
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
    try_commit(ledger, name, commands(texts)).await.unwrap().answers.iter().map(summary).collect()
}

/// The fixtures of both backends hold the same.
async fn assert_holds_format_2(ledger: &dyn Ledger) {
    assert_books_add_up(ledger, "s").await;
    let sales = ledger.sales(EVERYTHING).await.unwrap().entries;
    let (cooled, plain) = (&sales[0].1.sale, &sales[1].1.sale);
    let cooldown = Cooldown { length: jiff::SignedDuration::from_secs(30), since: cooled.revision };
    assert_eq!([cooled.cooldown(), plain.cooldown()], [Some(cooldown), None]);
    assert_eq!(
        commit(ledger, "s", &["buy 1 x a", "buy 2 x a"]).await,
        ["confirmed", "limit_exceeded"]
    );
}

pub async fn problems(ledger: &dyn Ledger, name: &str) -> Vec<String> {
    ledger.audit(&sale(name)).await.unwrap().unwrap()
}

pub async fn assert_books_add_up(ledger: &dyn Ledger, name: &str) {
    assert_eq!(problems(ledger, name).await, [""; 0]);
}
