//! The ledger in one SQLite file, for one node.
//!
//! One thread owns the connection that writes, and with it the index of ids. The batches that wait
//! for that thread share one transaction, and so one sync. Reads that look up no id run beside it,
//! on connections of their own.

mod audit;
mod backup;
mod bloom_filter;
mod errors;
mod file;
mod id_index;
mod load;
mod orders;
mod outbox;
mod purge;
mod queue;
mod readers;
mod schema;
mod sql;
mod store;
mod transactions;
mod writer;

use std::{path::Path, sync::Arc};

use anyhow::anyhow;
use async_trait::async_trait;
pub use backup::back_up;
use errors::FileError;
use file::LedgerFile;
pub use file::beside;
use jiff::Timestamp;
use readers::Readers;
use transactions::Transactions;
use writer::Writer;

use super::{
    Batch, Ledger, OrderFilter, Page, Range, Result,
    loaded::Loaded,
    outbox::Outbox,
    overview::Overview,
    queue::Queue,
    tables::{events, sales},
};
use crate::domain::{Decision, Event, Facts, Needs, Order, SaleId, SaleReport, as_stored};

pub struct SqliteLedger {
    id: String,
    lists: Readers,
    audits: Readers,
    /// For the polls for due holds, tickets and webhooks, which must not wait behind slow reads.
    polls: Readers,
    writer: Writer,
}

impl SqliteLedger {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let open = || {
            let (file, db) = LedgerFile::claim(path)?;
            Ok(Self {
                id: db.query_one("SELECT hex(salt) FROM stockgate_ledger", (), |row| row.get(0))?,
                lists: Readers::open(&file, 4)?,
                audits: Readers::open(&file, 1)?,
                polls: Readers::open(&file, 1)?,
                writer: Writer::start(Transactions::open(file, db)?)?,
            })
        };
        open().map_err(|cause: FileError| anyhow!("cannot use {}: {cause}", path.display()))
    }

    async fn load(&self, sale: &SaleId, needs: Needs) -> Result<Loaded> {
        let sale = sale.clone();
        self.writer.read(async move |db, ids| load::load(db, ids, &sale, &needs)).await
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

    /// A lower limit would mean more syncs, and a higher one smaller batches, which cost a page each.
    fn max_concurrent_sales(&self) -> Option<usize> {
        Some(16)
    }

    async fn facts(&self, sale: &SaleId, needs: Needs) -> Result<Facts> {
        if needs == Needs::whole_sale() {
            let sale = self.sale(sale).await?.map(|report| report.sale);
            return Ok(Facts { now: now(), sale, ..Facts::default() });
        }
        Ok(self.load(sale, needs).await?.facts)
    }

    async fn sale(&self, sale: &SaleId) -> Result<Option<SaleReport>> {
        let sale = sale.clone();
        let whole = self.lists.read(async move |db| sales::find_with_items(db, &sale).await);
        Ok(whole.await?.map(|(_, sale)| sale.report(now())))
    }

    async fn sales(&self, range: Range) -> Result<Page<(SaleId, SaleReport)>> {
        self.lists.read(async move |db| sales::list(db, range).await).await
    }

    async fn orders(
        &self,
        sale: &SaleId,
        filter: OrderFilter,
        range: Range,
    ) -> Result<Option<Page<Order>>> {
        // Only the writer's index can find a buyer's first order.
        let mut loaded = Loaded::default();
        if let Some(buyer) = &filter.buyer {
            let buyers = std::iter::once(buyer.clone()).collect();
            loaded = self.load(sale, Needs { buyers, ..Needs::default() }).await?;
        }
        let sale = sale.clone();
        let read = async move |db: &mut &_| {
            let Some((row, _)) = sales::find(db, &sale).await? else { return Ok(None) };
            // The sale may have been deleted and made again in between.
            let first_order =
                loaded.first_orders.into_values().next().filter(|_| loaded.row == Some(row));
            if filter.buyer.is_some() && first_order.is_none() {
                return Ok(Some(Page { entries: Vec::new(), next: None }));
            }
            orders::page(db, row.key, first_order, filter.status, range).await.map(Some)
        };
        self.lists.read(read).await
    }

    async fn events(&self, sale: &SaleId, range: Range) -> Result<Option<Vec<Event>>> {
        let sale = sale.clone();
        self.lists.read(async move |db| events::list(db, sale, range).await).await
    }

    async fn now(&self) -> Result<Timestamp> {
        Ok(now())
    }

    async fn overview(&self) -> Result<Overview> {
        self.lists.read(async |db| sales::overview(db).await).await
    }

    async fn sales_with_due_holds(&self) -> Result<Vec<SaleId>> {
        self.polls.read(async |db| sales::with_due_holds(db).await).await
    }

    async fn audit(&self, sale: &SaleId) -> Result<Option<Vec<String>>> {
        let sale = sale.clone();
        self.audits.read(async move |db| audit::audit(db, &sale).await).await
    }

    fn queue(self: Arc<Self>) -> Arc<dyn Queue> {
        self
    }

    fn outbox(&self) -> &dyn Outbox {
        self
    }

    async fn check_ready(&self) -> Result<()> {
        self.writer.run(Transactions::check_ready).await
    }

    async fn close(&self) {
        // The writer closes last, so that it can fold the write-ahead log into the file.
        for readers in [&self.lists, &self.audits, &self.polls] {
            readers.close().await;
        }
        self.writer.close().await;
    }
}

/// The ledger's clock.
fn now() -> Timestamp {
    as_stored(Timestamp::now()).expect("the present is in range")
}
