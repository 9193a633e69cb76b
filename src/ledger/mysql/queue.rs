//! The SQL queue on MySQL. A turn is a named lock.

use std::time::Instant;

use async_trait::async_trait;
use tokio::sync::OwnedSemaphorePermit;

use super::{
    MysqlLedger, fault,
    link::Link,
    named_lock::NamedLock,
    tickets::{self, Ends},
};
use crate::{
    domain::{OrderId, SaleId},
    ledger::{
        LedgerError, REQUEST_TIMEOUT, Result,
        queue::{Arrivals, Backlog, Front, LeaseOutcome, Queue, QueueLease, QueueState},
    },
};

#[async_trait]
impl Queue for MysqlLedger {
    async fn push(&self, sale: &SaleId, arrivals: Arrivals) -> Result<Option<QueueState>> {
        let (database, sale, deadline) =
            (self.database.clone(), sale.clone(), Instant::now() + REQUEST_TIMEOUT);
        let work = async move {
            let push = |link| tickets::push(link, &sale, &arrivals);
            database.pool.persist(database.pushes.try_until(deadline), push).await
        };
        self.pushes.run(&self.thread, deadline, work).await
    }

    async fn find(&self, sale: &SaleId, ids: Vec<OrderId>) -> Result<QueueState> {
        let sale = sale.clone();
        self.read(&self.database.lookup_lane, |_, link| async move {
            tickets::look(link, &sale, &ids).await
        })
        .await
    }

    async fn backlog(&self, sale: &SaleId) -> Result<Backlog> {
        let sale = sale.clone();
        self.read(&self.lists, |_, link| async move { tickets::backlog(link, &sale).await }).await
    }

    async fn take(&self, sale: &SaleId) -> Result<Front<Box<dyn QueueLease + '_>>> {
        let (database, sale, deadline) =
            (self.database.clone(), sale.clone(), Instant::now() + REQUEST_TIMEOUT);
        let seat = self.turns.seat(deadline).await?;
        let work = self.thread.run(async move {
            database
                .pool
                .persist(database.turns.try_until(deadline), |link| try_turn(link, &sale))
                .await
        });
        Ok(match work.await.map_err(|_| LedgerError::closed())?? {
            Front::Taken(entries, (lock, key)) => {
                Front::Taken(entries, Box::new(LockedTurn { ledger: self, lock, key, _seat: seat }))
            }
            Front::Busy { head } => Front::Busy { head },
            Front::Empty => Front::Empty,
        })
    }

    async fn sales_with_tickets(&self) -> Result<Vec<SaleId>> {
        self.read(&self.watch, |_, link| tickets::sales(link)).await
    }

    fn is_in_ledger(&self) -> bool {
        true
    }
}

async fn try_turn(mut link: Link, sale: &SaleId) -> fault::Result<Front<(NamedLock, i64)>> {
    let Some(ends) = Ends::of(&mut link, sale).await?.filter(Ends::has_tickets) else {
        return Ok(Front::Empty);
    };
    let Some(mut lock) = NamedLock::try_acquire(link, &format!("/queue/{}", ends.key)).await?
    else {
        return Ok(Front::Busy { head: ends.removed + 1 });
    };
    let entries = tickets::front(&mut lock.link, ends).await?;
    if entries.is_empty() {
        return lock.release().await.map(|()| Front::Empty);
    }
    Ok(Front::Taken(entries, (lock, ends.key)))
}

struct LockedTurn<'a> {
    ledger: &'a MysqlLedger,
    lock: NamedLock,
    key: i64,
    _seat: OwnedSemaphorePermit,
}

#[async_trait]
impl QueueLease for LockedTurn<'_> {
    async fn release(self: Box<Self>, ending: LeaseOutcome<'_>) -> Result<()> {
        let (database, mut lock, key) = (self.ledger.database.clone(), self.lock, self.key);
        let unreadable =
            if let LeaseOutcome::Unreadable(entry) = ending { Some(entry.number) } else { None };
        let work = self.ledger.thread.run(async move {
            if let Some(number) = unreadable
                && let Err(fault) = tickets::set_aside(&mut lock.link, key, number).await
            {
                return database.turns.try_until(Instant::now()).recover_from(fault).await;
            }
            let _or_it_goes_with_its_connection = lock.release().await;
            Ok(())
        });
        work.await.map_err(|_| LedgerError::closed())?
    }
}
