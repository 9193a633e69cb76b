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
    batcher::{Busy, Desk, Desks, Errand, MAX_WAITING, reply_by},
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
    desks: Desks<SharedRead>,
    pub(super) tasks: TaskGroup,
}

struct SharedRead {
    interest: Interest,
    seen: oneshot::Sender<ledger::Result<Arc<Facts>>>,
}

impl Errand for SharedRead {
    fn lines(&self) -> usize {
        1
    }
}

impl SharedReads {
    pub fn new(ledger: Arc<dyn Ledger>) -> Self {
        let tasks = TaskGroup::default();
        Self { ledger, desks: Desks::new(&tasks), tasks }
    }

    pub async fn at(&self, sale: &SaleId, interest: Interest) -> Result<Arc<Facts>, Busy> {
        let (seen, facts) = oneshot::channel();
        self.desks
            .hand_in(sale, SharedRead { interest, seen }, |desk| serve(self.ledger.clone(), desk));
        Ok(reply_by(Instant::now() + REQUEST_TIMEOUT, facts).await??)
    }

    /// Ends the waits of all followers. SharedReads are still answered.
    pub fn wind_down(&self) {
        self.tasks.stopping.cancel();
    }
}

async fn serve(ledger: Arc<dyn Ledger>, mut desk: Desk<SharedRead>) {
    while let Some(shared_reads) = desk.next_batch(MAX_WAITING).await {
        // Apart, since SQLite looks names up between two commits, and a catalogue takes long to read.
        let (of_items, of_names) =
            shared_reads.into_iter().partition(|glance| matches!(glance.interest, Interest::Items));
        let exists =
            join(read(&*ledger, &desk.sale, of_items), read(&*ledger, &desk.sale, of_names));
        // Made-up sale names get no time to pile up.
        desk.lingers = exists.await != (false, false);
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
