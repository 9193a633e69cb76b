//! The commit of a batch, in a transaction that others may share.
//!
//! A shared one locks its sales' rows, whatever the node's guard: among so many sales, some would
//! always conflict.

use std::{fmt::Write, time::Instant};

use super::{Job, LARGE, OVERTIME, Rider, load};
use crate::{
    domain::{Command, Decision, Needs, SaleId, decide},
    ledger::{
        self, Batch,
        mysql::{
            Database, commit, counts,
            fault::{Fault, Result},
            galera,
            guards::RedisLocks,
            link::Link,
            load::Reading,
            receipts::Receipt,
            rows::SaleRow,
            save_orders,
            script::Script,
            tickets, transaction,
        },
    },
    plumbing::Backoff,
};

pub struct Commit {
    pub batch: Batch,
    pub locks: Option<RedisLocks>,
}

impl Job for Commit {
    type Outcome = Decision;

    fn sale(&self) -> &SaleId {
        &self.batch.sale
    }

    fn is_small(&self) -> bool {
        let may_be_long =
            |command: &Command| command.is_an_edit() || matches!(command, Command::ExpireHolds);
        self.batch.weight() < LARGE && !self.batch.commands.iter().any(may_be_long)
    }

    async fn alone(&self, database: &Database) -> ledger::Result<Decision> {
        let _seat = database.commit_lane.seat(self.batch.deadline).await?;
        let commit = Box::pin(commit::commit(database, &self.batch));
        match &self.locks {
            Some(locks) => locks.around(&self.batch, commit).await,
            None => commit.await,
        }
    }

    async fn together(mut riders: Vec<Rider<Self>>, database: &Database) -> Vec<Rider<Self>> {
        // To wait for one sale's lock while holding others' would let a stuck sale hold them all up.
        let (began, mut backoff) = (Instant::now(), Backoff::default());
        while share(database, &mut riders).await.is_some()
            && riders.len() > 1
            && began.elapsed() < OVERTIME
        {
            backoff.wait().await;
        }
        riders
    }
}

/// The batch of a sale whose row is locked.
struct Part {
    before: Reading,
    decision: Decision,
    /// As the transaction leaves it.
    row: SaleRow,
}

/// Answers and removes those whose rows it could lock. `None` if it failed, and has stored nothing:
/// alone, each has its retries, and one damaged sale fails no other.
async fn share(database: &Database, riders: &mut Vec<Rider<Commit>>) -> Option<()> {
    let deadline = riders.iter().map(|rider| rider.job.batch.deadline).min()?;
    let _seat = database.commit_lane.seat(deadline).await.ok()?;
    let mut link = database.pool.link().await.ok().filter(|_| Instant::now() < deadline)?;
    let parts = match draft(database, &mut link, riders).await {
        Ok(parts) => parts,
        Err(fault) => {
            drop(link);
            back_off(database, &fault).await;
            return None;
        }
    };
    let Some(first) = parts.iter().flatten().next() else {
        return transaction::roll_back(&mut link).await.ok();
    };

    // Also if nothing changes: its sync covers the other nodes' commits that the answers tell of.
    let (mut script, receipt) = (writes(&parts), Receipt::new(first.decision.facts.now));
    script.add(receipt.insert());
    let committed = transaction::commit(&mut link, script).await;
    drop(link);
    let outcome = match committed {
        Ok(()) => database.shared_commits.succeed(Ok(())),
        Err(fault) => {
            back_off(database, &fault).await;
            if fault.is_conflict() {
                return None;
            }
            match commit::has_committed(database, receipt).await {
                Ok(has_committed) => has_committed.then_some(Ok(()))?,
                Err(unknown) => Err(unknown),
            }
        }
    };

    for (rider, part) in std::mem::take(riders).into_iter().zip(parts) {
        match (part, &outcome) {
            (None, _) => riders.push(rider),
            (Some(_), Err(unknown)) => rider.tell(Err(unknown.clone())),
            (Some(Part { decision, row, .. }), Ok(())) => {
                database.note_commit(rider.job.sale(), row, &decision);
                rider.tell(Ok(database.commits.succeed(decision)));
            }
        }
    }
    Some(())
}

async fn back_off(database: &Database, fault: &Fault) {
    match fault {
        Fault::GaleraConflict => galera::give_way().await,
        _ => database.shared_commits.note_unless_broken(fault),
    }
}

async fn draft(
    database: &Database,
    link: &mut Link,
    riders: &[Rider<Commit>],
) -> Result<Vec<Option<Part>>> {
    let batches = || riders.iter().map(|rider| &rider.job.batch);
    let needs: Vec<_> = batches().map(|batch| Needs::of(batch.commands.iter())).collect();
    let wanted: Vec<_> = batches().map(|batch| &batch.sale).zip(&needs).collect();
    let readings = load::under_free_locks(link, &database.rolls, &wanted).await?;
    let decide_part = |(before, batch): (Reading, &Batch)| {
        let (row, decision) = (before.row?, decide(before.facts.clone(), &batch.commands));
        let version = row.version + i64::from(!decision.changes.is_empty());
        Some(Part { before, decision, row: SaleRow { version, ..row } })
    };
    Ok(readings.into_iter().zip(batches()).map(decide_part).collect())
}

fn writes(parts: &[Option<Part>]) -> Script {
    let changed = || parts.iter().flatten().filter(|part| !part.decision.changes.is_empty());
    let mut update = "UPDATE stockgate_sales FORCE INDEX (PRIMARY)
        SET version = version + 1, last_seq = CASE sale"
        .to_owned();
    for Part { decision, row, .. } in changed() {
        let last_seq = decision.facts.sale.as_ref().expect("only an edit deletes").last_seq;
        write!(update, " WHEN {} THEN {last_seq}", row.key).expect("a string takes any text");
    }
    let mut script = Script::default();
    script.add_list(update + " END WHERE sale IN (", changed().map(|part| part.row.key), ")");
    let counts = changed().map(|part| (part.row.key, &part.before.facts, &part.decision));
    counts::add_across(&mut script, counts);
    for Part { before, decision, row } in changed() {
        save_orders::add(&mut script, *row, before, decision);
    }
    for Part { decision, row, .. } in changed() {
        for span in &decision.changes.redeemed {
            tickets::remove(&mut script, row.key, span);
        }
    }
    script
}
