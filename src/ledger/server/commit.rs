//! Commits batches, through conflicts, broken connections and unknown outcomes.
//!
//! [`transact`] is one try, for one batch or for several. A batch that goes alone is tried until its
//! deadline. A shared transaction is tried once, and if it fails, each of its batches goes alone. So one
//! damaged sale fails no other.

use std::time::Instant;

use super::{
    Core, Guard, cluster,
    guards::{Decided, RedisLocks},
    retries::Retries,
    sharing::{LARGE_JOB, Outcomes, Shareable},
};
use crate::{
    domain::{Command, Decision, Refusal, SaleId},
    ledger::{
        self, Batch, LedgerError,
        fault::{Fault, FaultKind, Result},
        mysql::{Connection, Receipt},
        tables::Sql,
    },
    metrics::METRICS,
    plumbing::Backoff,
};

/// After so many conflicts a batch queues for the lock. Otherwise a nearer node, or one with smaller
/// batches, could win every race.
const LOCK_FREE_TRIES: u32 = 2;

pub(super) struct Commit {
    pub batch: Batch,
    pub locks: Option<RedisLocks>,
}

impl Shareable for Commit {
    type Outcome = Decision;

    fn sale(&self) -> &SaleId {
        &self.batch.sale
    }

    fn is_small(&self) -> bool {
        let may_be_long =
            |command: &Command| command.is_an_edit() || matches!(command, Command::ExpireHolds);
        self.batch.weight() < LARGE_JOB && !self.batch.commands.iter().any(may_be_long)
    }

    async fn alone(&self, core: &Core) -> ledger::Result<Decision> {
        let _permit = core.commits.acquire(self.batch.deadline).await?;
        let commit = Box::pin(commit_with_retries(core, &self.batch));
        match &self.locks {
            Some(locks) => locks.around(&self.batch, commit).await,
            None => commit.await,
        }
    }

    async fn together(commits: &[&Self], core: &Core) -> Option<Outcomes<Decision>> {
        let batches: Vec<_> = commits.iter().map(|commit| &commit.batch).collect();
        let deadline = batches.iter().map(|batch| batch.deadline).min()?;
        let _permit = core.commits.acquire(deadline).await.ok()?;
        let db = core.connection().await.ok().filter(|_| Instant::now() < deadline)?;
        match transact(core, db, core.guard, &batches).await {
            Ok(outcomes) => return Some(core.shared_commit_log.note_success(outcomes)),
            Err(fault) if fault.kind == FaultKind::ClusterConflict => cluster::give_way().await,
            Err(fault) => core.shared_commit_log.note_failure(&fault, true),
        }
        None
    }
}

async fn commit_with_retries(core: &Core, batch: &Batch) -> ledger::Result<Decision> {
    let mut retries = Retries::until(batch.deadline, &core.commits.log);
    let (mut conflicts, mut backoff, mut has_given_way) = (0, Backoff::default(), false);
    loop {
        let guard = if conflicts < LOCK_FREE_TRIES { core.guard } else { Guard::Pessimistic };
        let attempt = async {
            let mut db = core.connection().await?;
            if Instant::now() >= batch.deadline {
                return Ok(Err(LedgerError::TooSlow));
            }
            if has_given_way {
                db.raise_version_alone(&batch.sale).await?;
            }
            let mut outcomes = transact(core, db, guard, &[batch]).await?;
            Result::<_>::Ok(outcomes.pop().flatten().expect("a lone batch waits for its lock"))
        };
        let fault = match attempt.await {
            Ok(outcome) => return outcome,
            Err(fault) => fault,
        };
        has_given_way = fault.kind == FaultKind::ClusterConflict;
        if has_given_way {
            cluster::give_way().await;
        } else if fault.is_conflict() && conflicts < 2 * LOCK_FREE_TRIES {
            // Under the lock, only two nodes that create one sale conflict, or else damaged tables.
            conflicts += 1;
            METRICS.guard_conflicts.inc();
            if conflicts < LOCK_FREE_TRIES {
                backoff.wait().await;
            }
        } else {
            retries.wait_after(fault).await?;
        }
    }
}

/// Decides and commits batches of different sales in one transaction. A batch has no outcome if
/// its sale was locked. After a fault, nothing has been stored.
pub(super) async fn transact(
    core: &Core,
    mut db: Connection,
    guard: Guard,
    batches: &[&Batch],
) -> Result<Outcomes<Decision>> {
    let decided = match guard.decide_and_write(core, &mut db, batches).await {
        Ok(decided) => decided,
        Err(fault) => return Err(abandon(db, fault).await),
    };
    let all = || {
        batches
            .iter()
            .zip(&decided)
            .filter_map(|(batch, decided)| Some((&batch.sale, decided.as_ref()?)))
    };
    let mut outcome = Ok(());
    if let Some((_, changed)) = all().find(|(_, decided)| !decided.decision.changes.is_empty()) {
        let receipt = Receipt::new(changed.decision.facts.now);
        outcome = commit(core, db, receipt).await?;
        core.new_commits.notify_one();
        for (sale, Decided { row, decision }) in all().filter(|_| outcome.is_ok()) {
            core.journal.lock().note_commit(sale, decision, receipt);
            if let Some(row) = *row {
                core.synced.note(row, receipt);
                core.known_ids.note_commit(sale, row, decision);
            }
        }
    } else {
        end_without_changes(core, db, &all().map(|(_, decided)| decided).collect::<Vec<_>>())
            .await?;
        all()
            .for_each(|(sale, decided)| core.note_read(sale, decided.row, &decided.decision.facts));
    }
    let answer = |decided: Decided| {
        outcome.clone().map(|()| core.commits.log.note_success(decided.decision))
    };
    Ok(decided.into_iter().map(|decided| decided.map(answer)).collect())
}

/// The inner error says that the outcome is unknown.
async fn commit(core: &Core, mut db: Connection, receipt: Receipt) -> Result<ledger::Result<()>> {
    db.add_receipt(receipt);
    // After a broken fence, the node's check may have gone without this commit. So it is in doubt too.
    let Err(fault) = db.commit().await.and_then(|()| db.check_fence()) else { return Ok(Ok(())) };
    if fault.is_conflict() {
        return Err(abandon(db, fault).await);
    }
    let fence = db.fence.clone();
    drop(db);
    // To decide again without asking would take our own write for a rival's, and might refuse it.
    match core.has_committed(receipt, fence).await {
        Ok(false) => Err(fault),
        committed_or_unknown => Ok(committed_or_unknown.map(drop)),
    }
}

async fn end_without_changes(core: &Core, mut db: Connection, decided: &[&Decided]) -> Result<()> {
    let mut answers = decided.iter().flat_map(|decided| &decided.decision.answers);
    // A shop refunds a payment on these answers, and a demoted primary may lack the latest orders.
    if answers.any(|answer| matches!(answer, Err(Refusal::UnknownOrder | Refusal::UnknownSale))) {
        db.check_writable().await?;
    }
    for Decided { row, decision } in decided {
        // A repeated confirm or pause, for example, reports what another commit did.
        let reports =
            !decision.facts.orders.is_empty() || decision.answers.iter().any(Result::is_ok);
        row.filter(|_| reports).into_iter().for_each(|row| db.will_report(row));
    }
    core.end_read(&mut db).await
}

/// After a conflict the connection is still good. After any other fault it closes, which rolls back too.
async fn abandon(mut db: Connection, fault: Fault) -> Fault {
    if fault.is_conflict() { db.roll_back().await.err().unwrap_or(fault) } else { fault }
}
