//! The SQL queue on SQLite. With one node, it is always that node's turn.

use async_trait::async_trait;

use super::{SqliteLedger, columns::SaleKey, now, tickets, writer::Writer};
use crate::{
    domain::{OrderId, SaleId},
    ledger::{
        Result,
        queue::{Arrivals, Backlog, Front, LeaseOutcome, Queue, QueueLease, QueueState},
    },
};

#[async_trait]
impl Queue for SqliteLedger {
    async fn push(&self, sale: &SaleId, arrivals: Arrivals) -> Result<Option<QueueState>> {
        let sale = sale.clone();
        self.writer.write(move |db| tickets::push(db, &sale, &arrivals, now())).await
    }

    async fn find(&self, sale: &SaleId, ids: Vec<OrderId>) -> Result<QueueState> {
        let sale = sale.clone();
        let look = move |db: &_| tickets::look(db, &sale, &ids, now());
        self.writer.peek(|store| store.read(look)).await
    }

    async fn backlog(&self, sale: &SaleId) -> Result<Backlog> {
        let found = self.readers.read_sale(sale, |db, key, _| tickets::backlog(db, key, now()));
        Ok(found.await?.unwrap_or_default())
    }

    async fn take(&self, sale: &SaleId) -> Result<Front<Box<dyn QueueLease + '_>>> {
        let sale = sale.clone();
        let front = self.writer.peek(move |store| store.read(|db| tickets::front(db, &sale)));
        Ok(front.await?.map_or(Front::Empty, |(key, entries)| {
            Front::Taken(entries, Box::new(OnlyTurn { writer: &self.writer, key }))
        }))
    }

    async fn sales_with_tickets(&self) -> Result<Vec<SaleId>> {
        self.watcher.read(tickets::sales).await
    }

    fn is_in_ledger(&self) -> bool {
        true
    }
}

struct OnlyTurn<'a> {
    writer: &'a Writer,
    key: SaleKey,
}

#[async_trait]
impl QueueLease for OnlyTurn<'_> {
    async fn release(self: Box<Self>, ending: LeaseOutcome<'_>) -> Result<()> {
        let LeaseOutcome::Unreadable(entry) = ending else { return Ok(()) };
        let (key, number) = (self.key, entry.number);
        self.writer.write(move |db| tickets::set_aside(db, key, number)).await
    }
}
