//! Sees one batch through conflicts, broken connections and unknown outcomes.

use std::time::Instant;

use super::{
    Database,
    fault::{Fault, Result},
    galera,
    guards::{Draft, Guard},
    receipts::Receipt,
    rows::SaleRow,
    save::Writes,
    transaction,
};
use crate::{
    domain::{Decision, Refusal, SaleId},
    ledger::{self, Batch, LedgerError, REQUEST_TIMEOUT},
    metrics::METRICS,
    plumbing::Backoff,
};

/// After so many conflicts a batch queues for the lock. Else a nearer node, or one with smaller
/// batches, could win every race.
const LOCK_FREE_TRIES: u32 = 2;

enum Attempt {
    Done(Decision),
    /// The COMMIT may have been sent, and got no good answer.
    InDoubt {
        decision: Decision,
        receipt: Receipt,
        fault: Fault,
    },
    TooLate,
}

pub(super) async fn commit(database: &Database, batch: &Batch) -> ledger::Result<Decision> {
    let mut tries = database.commits.try_until(batch.deadline);
    let (mut conflicts, mut backoff) = (0, Backoff::default());
    let mut has_given_way = false;
    loop {
        let guard = if conflicts < LOCK_FREE_TRIES { database.guard } else { Guard::Pessimistic };
        let fault = match attempt(database, guard, batch, has_given_way).await {
            Ok(Attempt::Done(decision)) => return Ok(database.commits.succeed(decision)),
            Ok(Attempt::TooLate) => return Err(LedgerError::TooSlow),
            // Deciding again would take our own write for a rival's, and might refuse it.
            Ok(Attempt::InDoubt { decision, receipt, fault }) => {
                if has_committed(database, receipt).await? {
                    return Ok(database.commits.succeed(decision));
                }
                fault
            }
            Err(fault) => fault,
        };
        has_given_way = matches!(fault, Fault::GaleraConflict);
        if has_given_way {
            galera::give_way().await;
        } else if fault.is_conflict() && conflicts < 2 * LOCK_FREE_TRIES {
            // Under the lock only the making of a sale can conflict, unless the tables are damaged.
            conflicts += 1;
            METRICS.guard_conflicts.inc();
            if conflicts < LOCK_FREE_TRIES {
                backoff.wait().await;
            }
        } else {
            tries.recover_from(fault).await?;
        }
    }
}

async fn attempt(
    database: &Database,
    guard: Guard,
    batch: &Batch,
    has_given_way: bool,
) -> Result<Attempt> {
    let mut link = database.pool.link().await?;
    if Instant::now() >= batch.deadline {
        return Ok(Attempt::TooLate);
    }
    if has_given_way {
        galera::interrupt(&mut link, &batch.sale).await?;
    }
    let fault = match guard.draft(&mut link, &database.rolls, batch).await {
        Ok(Draft { before, decision, writes: None }) => {
            // A shop refunds a payment on these, and a demoted primary may lack the latest orders.
            let is_unknown =
                |answer| matches!(answer, &Err(Refusal::UnknownOrder | Refusal::UnknownSale));
            if decision.answers.iter().any(is_unknown) {
                link.query(transaction::CHECK_WRITABLE).await?;
            }
            // A repeated confirm or pause, say, tells of another commit.
            let retells =
                !before.facts.orders.is_empty() || decision.answers.iter().any(Result::is_ok);
            database.end_reading(link, before.row.filter(|_| retells)).await?;
            return Ok(Attempt::Done(decision));
        }
        Ok(Draft { decision, writes: Some(Writes { row, mut script }), .. }) => {
            let receipt = Receipt::new(decision.facts.now);
            script.add(receipt.insert());
            match transaction::commit(&mut link, script).await {
                Ok(()) => {
                    database.note_commit(&batch.sale, row, &decision);
                    return Ok(Attempt::Done(decision));
                }
                Err(fault) if fault.is_conflict() => fault,
                Err(fault) => return Ok(Attempt::InDoubt { decision, receipt, fault }),
            }
        }
        Err(fault) => fault,
    };
    // After any other fault the connection is closed, which rolls back too.
    if fault.is_conflict() {
        transaction::roll_back(&mut link).await?;
    }
    Err(fault)
}

impl Database {
    pub fn note_commit(&self, sale: &SaleId, row: SaleRow, decision: &Decision) {
        self.synced.note(row);
        self.rolls.note_commit(sale, row, decision);
    }
}

/// Never `TooSlow`, which would tell the engine that nothing was stored.
pub(super) async fn has_committed(database: &Database, receipt: Receipt) -> ledger::Result<bool> {
    let tries = database.reads.try_until(Instant::now() + REQUEST_TIMEOUT);
    let answer = database.pool.persist(tries, |link| receipt.settle(link)).await;
    answer.map_err(|_| LedgerError::Failed("the outcome of a commit is unknown".into()))
}
