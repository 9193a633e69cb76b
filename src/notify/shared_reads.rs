//! Reads for a crowd that only watches. A sale is read ten times a second at most, for all of them.
//!
//! Nothing is cached: each gets a reading that began after it asked.

use std::{sync::Arc, time::Duration};

use futures_util::future::join;
use tokio::{
    sync::oneshot,
    time::{Instant, sleep},
};

use crate::{
    batcher::{BatchTask, Batcher, Busy, MAX_WAITING, Request, reply_by},
    domain::{BuyerId, Facts, Needs, OrderId, SaleId},
    ledger::{self, Ledger, REQUEST_TIMEOUT},
    plumbing::TaskGroup,
};

const PACE: Duration = Duration::from_millis(100);

/// What the facts must hold, besides the sale without its items.
pub enum Interest {
    Nothing,
    Items,
    Buyer(BuyerId),
    Order(OrderId),
}

pub struct SharedReads {
    pub(super) ledger: Arc<dyn Ledger>,
    batcher: Batcher<SharedRead>,
    pub(super) tasks: TaskGroup,
}

struct SharedRead {
    interest: Interest,
    seen: oneshot::Sender<ledger::Result<Arc<Facts>>>,
}

impl Request for SharedRead {}

impl SharedReads {
    pub fn new(ledger: Arc<dyn Ledger>) -> Self {
        let tasks = TaskGroup::default();
        Self { ledger, batcher: Batcher::new(&tasks), tasks }
    }

    pub async fn at(&self, sale: &SaleId, interest: Interest) -> Result<Arc<Facts>, Busy> {
        let (seen, facts) = oneshot::channel();
        self.batcher
            .submit(sale, SharedRead { interest, seen }, |task| serve(self.ledger.clone(), task));
        Ok(reply_by(Instant::now() + REQUEST_TIMEOUT, facts).await??)
    }

    /// Ends the waits of all followers. SharedReads are still answered.
    pub fn wind_down(&self) {
        self.tasks.stopping.cancel();
    }
}

async fn serve(ledger: Arc<dyn Ledger>, task: BatchTask<SharedRead>) {
    let mut lingers = true;
    while let Some(shared_reads) = task.next_batch(MAX_WAITING, lingers).await {
        // Apart, since SQLite looks names up between two commits, and a catalogue takes long to read.
        let (of_items, of_names) =
            shared_reads.into_iter().partition(|glance| matches!(glance.interest, Interest::Items));
        let exists =
            join(read(&*ledger, &task.sale, of_items), read(&*ledger, &task.sale, of_names));
        lingers = exists.await != (false, false);
        sleep(PACE).await;
    }
}

/// Returns whether it found the sale.
async fn read(ledger: &dyn Ledger, sale: &SaleId, shared_reads: Vec<SharedRead>) -> bool {
    if shared_reads.is_empty() {
        return false;
    }
    let (mut needs, mut waiting) = (Needs::default(), Vec::with_capacity(shared_reads.len()));
    for SharedRead { interest, seen } in shared_reads {
        match interest {
            Interest::Nothing => {}
            Interest::Items => needs.every_item = true,
            Interest::Buyer(buyer) => needs.buyers.extend([buyer]),
            Interest::Order(id) => needs.orders.push(id),
        }
        waiting.push(seen);
    }
    let facts = ledger.facts(sale, needs).await.map(Arc::new);
    for seen in waiting {
        let _has_given_up = seen.send(facts.clone());
    }
    facts.is_ok_and(|facts| facts.sale.is_some())
}
