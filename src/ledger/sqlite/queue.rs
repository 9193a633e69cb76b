//! The SQL queue on SQLite. There is only one node, so its worker always gets the queue lease.

use async_trait::async_trait;

use super::{SqliteLedger, writer::Writer};
use crate::{
    domain::{OrderId, SaleId},
    ledger::{
        Result,
        queue::{Arrivals, Backlog, Front, LeaseOutcome, Queue, QueueLease, QueueState},
        tables::tickets,
    },
};

#[async_trait]
impl Queue for SqliteLedger {
    async fn push(&self, sale: &SaleId, arrivals: Arrivals) -> Result<Option<QueueState>> {
        let sale = sale.clone();
        self.writer.write(async move |db| tickets::push(db, sale, arrivals).await).await
    }

    async fn find(&self, sale: &SaleId, ids: Vec<OrderId>) -> Result<QueueState> {
        let sale = sale.clone();
        self.writer.read(async move |db, _| tickets::find(db, sale, ids).await).await
    }

    async fn backlog(&self, sale: &SaleId) -> Result<Backlog> {
        let sale = sale.clone();
        self.lists.read(async move |db| tickets::backlog(db, sale).await).await
    }

    async fn take(&self, sale: &SaleId) -> Result<Front<Box<dyn QueueLease + '_>>> {
        let (writer, sale) = (&self.writer, sale.clone());
        let waiting = writer.read(async move |db, _| tickets::waiting(db, sale).await);
        let Some(ends) = waiting.await? else { return Ok(Front::Empty) };
        let front = writer.read(async move |db, _| tickets::front(db, ends).await).await?;
        if front.is_empty() {
            writer.write(async move |db| tickets::skip_missing(db, ends)).await?;
            return Ok(Front::Empty);
        }
        Ok(Front::Taken(front, Box::new(OnlyLease { writer, key: ends.key })))
    }

    async fn sales_with_tickets(&self) -> Result<Vec<SaleId>> {
        self.polls.read(async |db| tickets::sales(db).await).await
    }

    fn is_in_ledger(&self) -> bool {
        true
    }
}

struct OnlyLease<'a> {
    writer: &'a Writer,
    key: i64,
}

#[async_trait]
impl QueueLease for OnlyLease<'_> {
    async fn release(self: Box<Self>, outcome: LeaseOutcome<'_>) -> Result<()> {
        let LeaseOutcome::Unreadable(ticket) = outcome else { return Ok(()) };
        let (key, number) = (self.key, ticket.number);
        self.writer.write(async move |db| tickets::set_aside(db, key, number)).await
    }
}
