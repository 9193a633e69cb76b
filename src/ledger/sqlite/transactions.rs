//! The transactions of the connection that writes.

use std::time::{Duration, Instant};

use rusqlite::{Connection, TransactionBehavior};

use super::{
    errors::FileError, file::LedgerFile, id_index::IdIndex, load::load, purge, sql::run_now,
    store::store,
};
use crate::{
    domain::{Decision, Needs, SaleId, decide},
    ledger::{Batch, LedgerError, Result, fault, write_plan::WritePlan},
};

/// The pause after a failed maintenance step, so that a full disk is not hammered.
const MAINTENANCE_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Transactions {
    db: Connection,
    /// Declared after `db`, so that it is dropped after it.
    file: LedgerFile,
    ids: IdIndex,
    may_have_deleted_sales: bool,
    maintenance_resumes_at: Instant,
    /// Whether the last write failed.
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

impl Transactions {
    pub fn open(file: LedgerFile, db: Connection) -> Result<Self, FileError> {
        Ok(Self {
            ids: IdIndex::load(&db)?,
            db,
            file,
            may_have_deleted_sales: true,
            maintenance_resumes_at: Instant::now(),
            failing: false,
        })
    }

    /// Decides the batches in one transaction, so that they share one sync.
    pub fn commit(&mut self, batches: &[Batch]) -> Vec<Result<Decision>> {
        let written_before = self.db.total_changes();
        match self.try_commit(batches) {
            Ok(results) => {
                self.ids.commit();
                if self.db.total_changes() > written_before {
                    self.note_success();
                }
                results
            }
            Err(Failure { batch, error }) => {
                self.ids.roll_back();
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
        for (at, batch) in batches.iter().enumerate() {
            if Instant::now() >= batch.deadline {
                results.push(Err(LedgerError::TooSlow));
                continue;
            }
            let decision = decide_and_store(&db, &mut self.ids, batch)
                .map_err(|fault| Failure { batch: Some(at), error: fault.into() })?;
            self.may_have_deleted_sales |= decision.changes.deleted;
            results.push(Ok(decision));
        }
        self.file.check_in_place()?;
        db.commit()?;
        Ok(results)
    }

    pub fn read<T>(
        &mut self,
        read: impl AsyncFnOnce(&mut &Connection, &IdIndex) -> fault::Result<T>,
    ) -> Result<T> {
        Ok(run_now(read(&mut &*self.db.transaction()?, &self.ids))?)
    }

    /// Runs one transaction that decides nothing. Its success does not show that commits work again.
    pub fn write<T>(
        &mut self,
        write: impl AsyncFnOnce(&mut &Connection) -> fault::Result<T>,
    ) -> Result<T> {
        let transaction = || {
            let db = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = run_now(write(&mut &*db))?;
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
    pub fn maintenance_step(&mut self) -> bool {
        if Instant::now() < self.maintenance_resumes_at {
            return false;
        }
        let done = if self.ids.sweep_is_due() {
            self.ids.sweep_step(&mut self.db)
        } else if self.may_have_deleted_sales {
            purge::step(&self.db, &mut self.ids).map(|any| self.may_have_deleted_sales = any)
        } else {
            return false;
        };
        if let Err(error) = done {
            self.note_failure(&error.into(), None);
            self.maintenance_resumes_at = Instant::now() + MAINTENANCE_PAUSE;
        }
        true
    }

    /// Closing the connection does this too, but silently leaves the log behind if the file was moved.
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

fn decide_and_store(db: &Connection, ids: &mut IdIndex, batch: &Batch) -> fault::Result<Decision> {
    let before = load(db, ids, &batch.sale, &Needs::of(batch.commands.iter()))?;
    let decision = decide(before.facts.clone(), &batch.commands);
    if let Some(plan) = WritePlan::of(&batch.sale, &before, &decision)? {
        store(db, ids, &plan)?;
    }
    Ok(decision)
}
