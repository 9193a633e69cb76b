//! Trying again: when, for how long, and what is logged.

use std::time::Instant;

use parking_lot::Mutex;

use super::cluster;
use crate::{
    ledger::{
        self, LedgerError,
        fault::{Fault, FaultKind, Result},
    },
    plumbing::Backoff,
};

/// Some errors quote the row, and so never repeat.
const MAX_CAUSES: usize = 8;

/// Logs each cause for which one kind of work fails, and then the recovery: once, not once a request.
pub(super) struct FailureLog {
    work: &'static str,
    /// The causes that have been logged since the last success.
    causes: Mutex<Vec<String>>,
}

impl FailureLog {
    pub fn of(work: &'static str) -> Self {
        Self { work, causes: Mutex::default() }
    }

    /// For work that is safe to repeat.
    pub async fn retry<T, F>(&self, deadline: Instant, attempt: impl Fn() -> F) -> ledger::Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut retries = Retries::until(deadline, self);
        loop {
            match attempt().await {
                Ok(value) => return Ok(self.note_success(value)),
                Err(fault) => retries.wait_after(fault).await?,
            }
        }
    }

    pub fn note_success<T>(&self, value: T) -> T {
        if !std::mem::take(&mut *self.causes.lock()).is_empty() {
            tracing::info!("{} work again", self.work);
        }
        value
    }

    /// A first try may only have found an idle connection that the server has closed, which is no news.
    pub fn note_failure(&self, fault: &Fault, is_first_try: bool) {
        let mut causes = self.causes.lock();
        match fault.kind {
            FaultKind::Disconnected if is_first_try => {}
            FaultKind::Unchecked => {}
            FaultKind::ClusterConflict => cluster::warn_of_conflicts(),
            _ if causes.len() >= MAX_CAUSES || causes.contains(&fault.message) => {}
            _ => {
                tracing::error!("{} fail: {fault}", self.work);
                causes.push(fault.message.clone());
            }
        }
    }
}

pub(super) struct Retries<'a> {
    log: &'a FailureLog,
    deadline: Instant,
    backoff: Backoff,
    is_first_try: bool,
}

impl<'a> Retries<'a> {
    pub fn until(deadline: Instant, log: &'a FailureLog) -> Self {
        Self { log, deadline, backoff: Backoff::default(), is_first_try: true }
    }

    /// Returns when it is time for the next try. The error is for clients, so it leaves out the
    /// server's words.
    pub async fn wait_after(&mut self, fault: Fault) -> ledger::Result<()> {
        self.log.note_failure(&fault, std::mem::take(&mut self.is_first_try));
        if !fault.is_worth_a_retry() {
            return Err(LedgerError::Failed("the node's log has the database's error".into()));
        }
        self.backoff.wait().await;
        if Instant::now() < self.deadline { Ok(()) } else { Err(LedgerError::TooSlow) }
    }
}
