//! Four ways to make a batch one step among all writers, around the same `decide`.
//!
//! Each raises the version on the sale's row before it writes anything else, and so holds that
//! row's lock until it commits. That makes them safe side by side, and numbers the events.

mod conditional;
mod optimistic;
mod pessimistic;
mod redis_lock;

use std::str::FromStr;

pub(super) use redis_lock::RedisLocks;

use super::{fault::Result, link::Link, load::Reading, roll::Rolls, save::Writes};
use crate::{
    domain::{Decision, Invalid},
    ledger::Batch,
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Guard {
    Conditional,
    #[default]
    Pessimistic,
    Optimistic,
    RedisLock,
}

/// A decided batch, short of its COMMIT.
pub(super) struct Draft {
    pub before: Reading,
    pub decision: Decision,
    /// `None` if the batch changes nothing.
    pub writes: Option<Writes>,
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

    /// Leaves a transaction open, also after a conflict.
    pub(super) async fn draft(
        self,
        link: &mut Link,
        rolls: &Rolls,
        batch: &Batch,
    ) -> Result<Draft> {
        match self {
            Self::Conditional => conditional::draft(link, rolls, batch).await,
            Self::Pessimistic => pessimistic::draft(link, rolls, batch).await,
            Self::Optimistic | Self::RedisLock => optimistic::draft(link, rolls, batch).await,
        }
    }
}

impl FromStr for Guard {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let known = Self::ALL.into_iter().find(|guard| guard.as_str() == text);
        known.ok_or_else(|| Invalid("is not a known guard".into()))
    }
}
