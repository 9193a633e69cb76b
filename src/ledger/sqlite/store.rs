//! The transactions of the connection that writes.

use std::time::{Duration, Instant};

use rusqlite::{Connection, TransactionBehavior};

use super::{
    columns::SaleKey, fault::Cause, file::LedgerFile, load, names::Names, now, purge, save,
};
use crate::{
    domain::{BuyerId, Decision, Facts, Needs, SaleId, decide},
    ledger::{Batch, LedgerError, Result},
};

/// After a failed chore, so that a full disk is not hammered.
const CHORE_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Store {
    db: Connection,
    /// After `db`, to be dropped after it.
    file: LedgerFile,
    names: Names,
    may_have_deleted_sales: bool,
    chores_resume_at: Instant,
    /// The last write failed.
    failing: bool,
}

/// Why a transaction was undone, and which batch it was working on.
struct Failure {
    batch: Option<usize>,
    error: LedgerError,
}

impl<E: Into<LedgerError>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { batch: None, error: error.into() }
    }
}

impl Store {
    pub fn open(file: LedgerFile, db: Connection) -> Result<Self, Cause> {
        Ok(Self {
            names: Names::load(&db)?,
            db,
            file,
            may_have_deleted_sales: true,
            chores_resume_at: Instant::now(),
            failing: false,
        })
    }

    pub fn facts(&mut self, sale: &SaleId, needs: Needs) -> Result<Facts> {
        let snapshot = self.db.transaction()?;
        Ok(load::facts(&snapshot, &self.names, sale, needs, now())?.0)
    }

    /// A buyer's sale and number, if they have ordered.
    pub fn find_buyer(&self, sale: &SaleId, buyer: &BuyerId) -> Result<Option<(SaleKey, i64)>> {
        let Some((key, _)) = load::sale(&self.db, sale)? else { return Ok(None) };
        let found = load::buyer(&self.db, &mut self.names.finder(&self.db, key)?, buyer)?;
        Ok(found.map(|(row, _)| (key, row.number)))
    }

    /// Decides the batches in one transaction, so that they share one sync.
    pub fn commit(&mut self, batches: &[Batch]) -> Vec<Result<Decision>> {
        let written_before = self.db.total_changes();
        match self.try_commit(batches) {
            Ok(results) => {
                self.names.commit();
                if self.db.total_changes() > written_before {
                    self.note_success();
                }
                results
            }
            Err(Failure { batch, error }) => {
                self.names.roll_back();
                self.note_failure(&error, batch.map(|culprit| &batches[culprit].sale));
                let Some(culprit) = batch else {
                    return batches.iter().map(|_| Err(error.clone())).collect();
                };
                // One sale's damaged row must not stop the others.
                let mut results = self.commit(&batches[..culprit]);
                results.push(Err(error));
                results.extend(self.commit(&batches[culprit + 1..]));
                results
            }
        }
    }

    fn try_commit(&mut self, batches: &[Batch]) -> Result<Vec<Result<Decision>>, Failure> {
        if batches.is_empty() {
            return Ok(Vec::new());
        }
        let db = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut results = Vec::with_capacity(batches.len());
        for (at, Batch { sale, commands, deadline }) in batches.iter().enumerate() {
            if Instant::now() >= *deadline {
                results.push(Err(LedgerError::TooSlow));
                continue;
            }
            let blame = |error: rusqlite::Error| Failure { batch: Some(at), error: error.into() };
            let needs = Needs::of(commands.iter());
            let (facts, origin) =
                load::facts(&db, &self.names, sale, needs, now()).map_err(blame)?;
            let decision = decide(facts, commands);
            save::decision(&db, &mut self.names, sale, origin, &decision).map_err(blame)?;
            self.may_have_deleted_sales |= decision.changes.deleted;
            results.push(Ok(decision));
        }
        self.file.check_in_place()?;
        db.commit()?;
        Ok(results)
    }

    pub fn read<T>(&mut self, read: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        Ok(read(&*self.db.transaction()?)?)
    }

    /// One transaction that decides nothing. So its success does not show that commits work again.
    pub fn write<T>(
        &mut self,
        write: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let transaction = || {
            let db = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = write(&db)?;
            self.file.check_in_place()?;
            db.commit()?;
            Ok(value)
        };
        let result = transaction();
        result.inspect_err(|error| self.note_failure(error, None))
    }

    /// After a failure this tries a write, since a node that is not ready is sent no orders.
    pub fn check_ready(&mut self) -> Result<()> {
        self.file.check_in_place()?;
        if self.failing {
            let probe = "UPDATE stockgate_ledger SET probe = randomblob(65536)";
            self.db.execute(probe, ())?;
            self.note_success();
        }
        Ok(())
    }

    /// Does one short step of the work that nobody waits for. Returns whether there may be more.
    pub fn do_a_chore(&mut self) -> bool {
        if Instant::now() < self.chores_resume_at {
            return false;
        }
        let done = if self.names.sweep_is_due() {
            self.names.sweep_step(&mut self.db)
        } else if self.may_have_deleted_sales {
            purge::step(&mut self.db, &mut self.names).map(|any| self.may_have_deleted_sales = any)
        } else {
            return false;
        };
        if let Err(error) = done {
            self.note_failure(&error.into(), None);
            self.chores_resume_at = Instant::now() + CHORE_PAUSE;
        }
        true
    }

    /// Closing does this too, but silently leaves the log behind if the file was moved.
    pub fn fold_log_into_file(&self) {
        if let Err(error) = self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)") {
            tracing::warn!(%error, "the latest commits are still in the -wal file; keep it");
        }
    }

    fn note_failure(&mut self, error: &LedgerError, sale: Option<&SaleId>) {
        if !std::mem::replace(&mut self.failing, true) {
            tracing::error!(sale = sale.map(SaleId::as_str), "{error}");
        }
    }

    fn note_success(&mut self) {
        if std::mem::take(&mut self.failing) {
            tracing::info!("the ledger can be written again");
        }
    }
}
