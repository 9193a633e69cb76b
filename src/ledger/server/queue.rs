//! The SQL queue on a server.
//!
//! A queue lease is named for the ticket at the head of the queue. The commit that decides the
//! tickets moves the head, so the next batch has another lease, and the old one needs no release.

use async_trait::async_trait;
use futures_util::FutureExt;
use uuid::Uuid;

use super::{Scope, ServerLedger};
use crate::{
    domain::{OrderId, SaleId},
    ledger::{
        Result, fault,
        mysql::{Connection, Lease},
        queue::{Arrivals, Backlog, Front, LeaseOutcome, Queue, QueueLease, QueueState},
        tables::tickets,
        tickets::StoredTicket,
    },
};

#[async_trait]
impl Queue for ServerLedger {
    async fn push(&self, sale: &SaleId, arrivals: Arrivals) -> Result<Option<QueueState>> {
        let sale = sale.clone();
        self.run(&self.core.pushes, Scope::Write, |db| push(db, sale, arrivals).boxed()).await
    }

    async fn find(&self, sale: &SaleId, ids: Vec<OrderId>) -> Result<QueueState> {
        let sale = sale.clone();
        self.run(&self.core.lookups, Scope::Statements, |db| tickets::find(db, sale, ids).boxed())
            .await
    }

    async fn backlog(&self, sale: &SaleId) -> Result<Backlog> {
        let sale = sale.clone();
        self.list(|db| tickets::backlog(db, sale).boxed()).await
    }

    async fn take(&self, sale: &SaleId) -> Result<Front<Box<dyn QueueLease + '_>>> {
        let (sale, holder, limit) = (sale.clone(), Uuid::new_v4(), &self.core.queue_leases);
        let front = self.run(limit, Scope::Statements, move |db| take(db, sale, holder).boxed());
        Ok(match front.await? {
            Front::Taken(tickets, (key, lease)) => {
                Front::Taken(tickets, Box::new(HeldQueueLease { ledger: self, key, lease }))
            }
            Front::Busy { head } => Front::Busy { head },
            Front::Empty => Front::Empty,
        })
    }

    async fn sales_with_tickets(&self) -> Result<Vec<SaleId>> {
        self.run(&self.core.polls, Scope::Statements, |db| tickets::sales(db).boxed()).await
    }

    fn is_in_ledger(&self) -> bool {
        true
    }
}

async fn push(
    db: &mut Connection,
    sale: SaleId,
    arrivals: Arrivals,
) -> fault::Result<Option<QueueState>> {
    let queue = tickets::push(db, sale, arrivals).await?;
    // A commit that writes nothing syncs nothing, and the tickets that were found may not be on disk.
    if queue.as_ref().is_some_and(|queue| queue.places.values().all(|place| !place.is_new)) {
        db.sync_at_commit();
    }
    Ok(queue)
}

async fn take(
    db: &mut Connection,
    sale: SaleId,
    holder: Uuid,
) -> fault::Result<Front<(i64, Lease)>> {
    let Some(ends) = tickets::waiting(db, sale).await? else { return Ok(Front::Empty) };
    let lease = Lease { name: format!("queue {} {}", ends.key, ends.head), holder };
    if !db.acquire_lease(&lease).await? {
        return Ok(Front::Busy { head: ends.head });
    }
    let front = tickets::front(db, ends).await?;
    if front.is_empty() {
        db.begin_write();
        tickets::skip_missing(db, ends)?;
        return db.commit().await.map(|()| Front::Empty);
    }
    Ok(Front::Taken(front, (ends.key, lease)))
}

struct HeldQueueLease<'a> {
    ledger: &'a ServerLedger,
    key: i64,
    lease: Lease,
}

#[async_trait]
impl QueueLease for HeldQueueLease<'_> {
    async fn release(self: Box<Self>, outcome: LeaseOutcome<'_>) -> Result<()> {
        let Self { ledger, key, lease } = *self;
        match outcome {
            LeaseOutcome::Decided(_) => {}
            LeaseOutcome::Undecided => ledger.release(lease).await,
            LeaseOutcome::Unreadable(&StoredTicket { number, .. }) => {
                let set_aside = move |db: &mut _| tickets::set_aside(db, key, number);
                ledger.write(&ledger.core.queue_leases, set_aside).await?;
            }
        }
        Ok(())
    }
}
