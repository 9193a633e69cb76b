//! The ledger in one SQLite file, for one node.
//!
//! One thread owns the connection that writes, and with it the index of names. Reads that need
//! no name run beside it, on connections of their own.

mod audit;
mod backup;
mod columns;
mod fault;
mod file;
mod load;
mod names;
mod outbox;
mod overview;
mod pages;
mod purge;
mod queue;
mod readers;
mod save;
mod schema;
mod sieve;
mod store;
mod tickets;
mod webhooks;
mod writer;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
pub use backup::back_up;
use fault::Cause;
use file::LedgerFile;
pub use file::beside;
use jiff::Timestamp;
use readers::Readers;
use store::Store;
use writer::Writer;

use super::{
    Batch, Ledger, LedgerError, OrderFilter, Page, Range, Result, outbox::Outbox,
    overview::Overview, queue::Queue,
};
use crate::domain::{Decision, Event, Facts, Needs, Order, SaleId, SaleReport, as_stored};

const READERS: u32 = 4;

#[derive(Debug, thiserror::Error)]
#[error("cannot use {}: {cause}", path.display())]
pub struct OpenError {
    path: PathBuf,
    cause: Cause,
}

/// Audits, and the watch for due holds, tickets and webhooks, have connections of their own, so that neither
/// waits for slow reads.
pub struct SqliteLedger {
    id: String,
    readers: Readers,
    auditor: Readers,
    watcher: Readers,
    writer: Writer,
}

impl SqliteLedger {
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let open = || {
            let (file, db) = LedgerFile::claim(path)?;
            Ok(Self {
                id: db.query_one("SELECT hex(salt) FROM stockgate_ledger", (), |row| row.get(0))?,
                readers: Readers::open(&file, READERS)?,
                auditor: Readers::open(&file, 1)?,
                watcher: Readers::open(&file, 1)?,
                writer: Writer::start(Store::open(file, db)?)?,
            })
        };
        open().map_err(|cause| OpenError { path: path.into(), cause })
    }
}

#[async_trait]
impl Ledger for SqliteLedger {
    fn id(&self) -> &str {
        &self.id
    }

    async fn commit(&self, batch: Batch) -> Result<Decision> {
        self.writer.commit(batch).await
    }

    /// A batch costs a page however small it is. With fewer, more of the time would go to syncs.
    fn sales_at_once(&self) -> Option<usize> {
        Some(16)
    }

    async fn facts(&self, sale: &SaleId, needs: Needs) -> Result<Facts> {
        if needs == Needs::whole_sale() {
            let sale = self.readers.read_sale(sale, load::whole).await?;
            return Ok(Facts { now: now(), sale, ..Facts::default() });
        }
        let sale = sale.clone();
        self.writer.peek(move |store| store.facts(&sale, needs)).await
    }

    async fn sale(&self, sale: &SaleId) -> Result<Option<SaleReport>> {
        self.readers
            .read_sale(sale, |db, key, sale| Ok(load::whole(db, key, sale)?.report(now())))
            .await
    }

    async fn sales(&self, range: Range) -> Result<Page<(SaleId, SaleReport)>> {
        self.readers.read(move |db| pages::sales(db, range, now())).await
    }

    async fn orders(
        &self,
        sale: &SaleId,
        filter: OrderFilter,
        range: Range,
    ) -> Result<Option<Page<Order>>> {
        let OrderFilter { status, buyer } = filter;
        let Some(buyer) = buyer else {
            let page = move |db: &_, key, _| pages::orders(db, key, None, status, range);
            return self.readers.read_sale(sale, page).await;
        };
        let id = sale.clone();
        let found = self.writer.peek(move |store| store.find_buyer(&id, &buyer)).await?;
        let page = move |db: &_, key, _| match found {
            // The sale may have been deleted and made again in between.
            Some((found_in, number)) if found_in == key => {
                pages::orders(db, key, Some(number), status, range)
            }
            _ => Ok(Page { entries: Vec::new(), next: None }),
        };
        self.readers.read_sale(sale, page).await
    }

    async fn events(&self, sale: &SaleId, range: Range) -> Result<Option<Vec<Event>>> {
        self.readers.read_sale(sale, move |db, key, _| pages::events(db, key, range)).await
    }

    async fn overview(&self) -> Result<Overview> {
        self.readers.read(|db| overview::read(db, now())).await
    }

    async fn sales_with_due_holds(&self) -> Result<Vec<SaleId>> {
        self.watcher.read(|db| pages::sales_with_due_holds(db, now())).await
    }

    async fn audit(&self, sale: &SaleId) -> Result<Option<Vec<String>>> {
        self.auditor.read_sale(sale, audit::audit).await
    }

    fn queue(self: Arc<Self>) -> Arc<dyn Queue> {
        self
    }

    fn outbox(&self) -> &dyn Outbox {
        self
    }

    async fn check_ready(&self) -> Result<()> {
        self.writer.ask(Store::check_ready).await
    }

    async fn close(&self) {
        // The writer goes last, to fold the write-ahead log into the file.
        for readers in [&self.readers, &self.auditor, &self.watcher] {
            readers.close().await;
        }
        self.writer.close().await;
    }
}

/// The ledger's clock.
fn now() -> Timestamp {
    as_stored(Timestamp::now()).expect("the present is in range")
}

impl From<rusqlite::Error> for LedgerError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<Cause> for LedgerError {
    fn from(cause: Cause) -> Self {
        Self::Failed(cause.to_string())
    }
}
