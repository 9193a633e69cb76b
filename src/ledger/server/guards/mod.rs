//! Four ways to make a batch one step among all writers, around the same `decide`.
//!
//! Each guard raises the version on the sale's row before it writes anything else, and so holds that
//! row's lock until it commits. That makes them safe side by side, and numbers the events.

mod conditional;
mod optimistic;
mod pessimistic;
mod redis_lock;

use std::str::FromStr;

pub(super) use redis_lock::RedisLocks;

use super::Core;
use crate::{
    domain::{Decision, Invalid, Needs, decide},
    ledger::{
        Batch,
        fault::Result,
        loaded::{Loaded, SaleRow},
        mysql::{Connection, Lock},
    },
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Guard {
    Conditional,
    #[default]
    Pessimistic,
    Optimistic,
    RedisLock,
}

/// A batch that has been decided, and whose changes lack only the COMMIT.
pub(super) struct Decided {
    pub decision: Decision,
    /// The sale's row as the transaction leaves it. `None` if the sale is missing, new or deleted.
    pub row: Option<SaleRow>,
}

impl Decided {
    /// For a guard under which nobody else has written the sale since it was loaded.
    fn after(before: &Loaded, decision: Decision) -> Self {
        let raised = |row: SaleRow| SaleRow {
            version: row.version + i64::from(!decision.changes.is_empty()),
            ..row
        };
        Self { row: before.row.filter(|_| !decision.changes.deleted).map(raised), decision }
    }
}

impl Guard {
    pub const ALL: [Self; 4] =
        [Self::Conditional, Self::Pessimistic, Self::Optimistic, Self::RedisLock];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Conditional => "conditional",
            Self::Pessimistic => "pessimistic",
            Self::Optimistic => "optimistic",
            Self::RedisLock => "redis-lock",
        }
    }

    /// Leaves a transaction open, also after a conflict. A batch is `None` if its sale was skipped.
    pub(super) async fn decide_and_write(
        self,
        core: &Core,
        db: &mut Connection,
        batches: &[&Batch],
    ) -> Result<Vec<Option<Decided>>> {
        let decided = match (self, batches) {
            (Self::Conditional, [batch]) => conditional::run(core, db, batch).await?,
            (Self::Optimistic | Self::RedisLock, [batch]) => {
                optimistic::run(core, db, batch).await?
            }
            // Several sales are locked under any guard, since among so many, some would always conflict.
            _ => return pessimistic::run(core, db, batches).await,
        };
        Ok(vec![Some(decided)])
    }
}

/// The first half of the guards that take no lock. The snapshot stays open.
async fn decide_from_snapshot(
    core: &Core,
    db: &mut Connection,
    batch: &Batch,
) -> Result<(Loaded, Decision)> {
    db.begin_snapshot();
    let before =
        core.load_one(db, Lock::None, &batch.sale, &Needs::of(batch.commands.iter())).await?;
    let decision = decide(before.facts.clone(), &batch.commands);
    Ok((before, decision))
}

impl FromStr for Guard {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let known = Self::ALL.into_iter().find(|guard| guard.as_str() == text);
        known.ok_or_else(|| Invalid("is not a known guard".into()))
    }
}
