//! Expires holds with no request to prompt it.
//!
//! It asks the ledger, and keeps no timers, so it also finds the holds that were made before a
//! restart or by another node.

use std::time::Duration;

use super::Engine;
use crate::domain::{Command, Needs, Outcome};

const POLL: Duration = Duration::from_millis(250);

pub(super) async fn run(engine: Engine) {
    let mut failing = false;
    loop {
        let due = engine.ledger().sales_with_due_holds().await;
        if let (Err(error), false) = (&due, failing) {
            tracing::error!(%error, "cannot look for expired holds");
        }
        failing = due.is_err();

        let submitted: Vec<_> =
            due.iter().flatten().map(|sale| engine.submit(sale, Command::ExpireHolds)).collect();
        let mut backlog = false;
        for answer in submitted {
            // A sale whose commit failed is due again in the next round.
            backlog |=
                matches!(answer.await, Ok(Ok(Outcome::HoldsExpired(Needs::MAX_DUE_HOLDS..))));
        }
        if !backlog {
            tokio::time::sleep(POLL).await;
        }
    }
}
