//! Trying again: when, for how long, and what is logged.

use std::time::Instant;

use parking_lot::Mutex;

use super::{fault::Fault, galera};
use crate::{
    ledger::{self, LedgerError},
    plumbing::Backoff,
};

/// Some errors quote the row, and so never repeat.
const MAX_CAUSES: usize = 8;

/// Logs each cause for which one kind of work fails, and its recovery: once, not once a request.
pub(super) struct Health {
    work: &'static str,
    /// Since the last success.
    causes: Mutex<Vec<String>>,
}

impl Health {
    pub fn of(work: &'static str) -> Self {
        Self { work, causes: Mutex::default() }
    }

    pub fn try_until(&self, deadline: Instant) -> Tries<'_> {
        Tries { health: self, deadline, backoff: Backoff::default(), is_first: true }
    }

    pub fn succeed<T>(&self, value: T) -> T {
        if !std::mem::take(&mut *self.causes.lock()).is_empty() {
            tracing::info!("{} work again", self.work);
        }
        value
    }

    /// For work that is tried once. What is tried in its place reports a broken connection.
    pub fn note_unless_broken(&self, fault: &Fault) {
        if !fault.is_broken_connection() {
            self.note_failure(fault);
        }
    }

    fn note_failure(&self, fault: &Fault) {
        if matches!(fault, Fault::GaleraConflict) {
            return galera::note_conflict();
        }
        let (mut causes, cause) = (self.causes.lock(), fault.to_string());
        if causes.len() < MAX_CAUSES && !causes.contains(&cause) {
            tracing::error!("{} fail: {cause}", self.work);
            causes.push(cause);
        }
    }
}

pub(super) struct Tries<'a> {
    health: &'a Health,
    deadline: Instant,
    backoff: Backoff,
    is_first: bool,
}

impl Tries<'_> {
    pub fn succeed<T>(&self, value: T) -> T {
        self.health.succeed(value)
    }

    /// Returns when it is time for the next try. The error is for clients, so it keeps the
    /// server's words out.
    pub async fn recover_from(&mut self, fault: Fault) -> ledger::Result<()> {
        // That the server has closed an idle connection is no news.
        if !(std::mem::take(&mut self.is_first) && fault.is_broken_connection()) {
            self.health.note_failure(&fault);
        }
        if !fault.may_pass() {
            return Err(LedgerError::Failed("the node's log has the database's error".into()));
        }
        self.backoff.wait().await;
        if Instant::now() < self.deadline { Ok(()) } else { Err(LedgerError::TooSlow) }
    }
}
