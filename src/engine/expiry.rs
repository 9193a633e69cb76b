//! Expires holds when they are due, even if no request comes.
//!
//! Expiry polls the ledger and keeps no timers, so it also finds the holds that were made before a
//! restart or by another node.

use std::time::Duration;

use foldhash::HashSet;
use tokio::task::JoinSet;

use super::Engine;
use crate::domain::{Command, Needs, Outcome, SaleId};

const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub(super) async fn run(engine: Engine) {
    // Each sale has its own task, so that a slow sale does not delay the others.
    let (mut expiring, mut tasks) = (HashSet::default(), JoinSet::new());
    let mut failing = false;
    loop {
        let due = engine.ledger().sales_with_due_holds().await;
        if let (Err(error), false) = (&due, failing) {
            tracing::error!(%error, "cannot look for expired holds");
        }
        failing = due.is_err();

        while let Some(Ok(sale)) = tasks.try_join_next() {
            expiring.remove(&sale);
        }
        for sale in due.unwrap_or_default() {
            if expiring.insert(sale.clone()) {
                tasks.spawn(expire_all_due(engine.clone(), sale));
            }
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// After a failure, the next poll finds the sale again.
async fn expire_all_due(engine: Engine, sale: SaleId) -> SaleId {
    while let Ok(Ok(Outcome::HoldsExpired(Needs::MAX_DUE_HOLDS..))) =
        engine.submit(&sale, Command::ExpireHolds).await
    {}
    sale
}
