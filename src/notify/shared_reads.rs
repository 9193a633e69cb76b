//! Shared reads, for a crowd that only watches: pages, long polls and event streams.
//!
//! Each request says what it wants to know. The sale's task reads the ledger for all requests that
//! are waiting, gives them the result, and pauses. So a sale is read at most ten times a second,
//! however many watch it. Nothing is cached: a request gets a read that began after the request was
//! made, so a buyer always sees their own order.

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

const READ_INTERVAL: Duration = Duration::from_millis(100);

/// What a request wants to know. Every read includes the sale itself, without its items.
pub enum Interest {
    Nothing,
    Items,
    Buyer(BuyerId),
    Order(OrderId),
}

pub struct SharedReads {
    pub(super) ledger: Arc<dyn Ledger>,
    batcher: Batcher<ReadRequest>,
    pub(super) tasks: TaskGroup,
}

struct ReadRequest {
    interest: Interest,
    reply: oneshot::Sender<ledger::Result<Arc<Facts>>>,
}

impl Request for ReadRequest {}

impl SharedReads {
    pub fn new(ledger: Arc<dyn Ledger>) -> Self {
        let tasks = TaskGroup::default();
        Self { ledger, batcher: Batcher::new(&tasks), tasks }
    }

    pub async fn read(&self, sale: &SaleId, interest: Interest) -> Result<Arc<Facts>, Busy> {
        let (reply, facts) = oneshot::channel();
        self.batcher
            .submit(sale, ReadRequest { interest, reply }, |task| serve(self.ledger.clone(), task));
        Ok(reply_by(Instant::now() + REQUEST_TIMEOUT, facts).await??)
    }

    /// Ends the waits of all followers. Reads are still answered.
    pub fn wind_down(&self) {
        self.tasks.stopping.cancel();
    }
}

async fn serve(ledger: Arc<dyn Ledger>, task: BatchTask<ReadRequest>) {
    let mut lingers = true;
    while let Some(requests) = task.next_batch(MAX_WAITING, lingers).await {
        // Items and names are read separately. SQLite looks names up between two commits, and a
        // long read of all items there would delay the next commit.
        let (of_items, of_names) =
            requests.into_iter().partition(|request| matches!(request.interest, Interest::Items));
        let exists = join(
            read_for(&*ledger, &task.sale, of_items),
            read_for(&*ledger, &task.sale, of_names),
        );
        lingers = exists.await != (false, false);
        sleep(READ_INTERVAL).await;
    }
}

/// Answers the requests from one read. Returns whether the sale exists.
async fn read_for(ledger: &dyn Ledger, sale: &SaleId, requests: Vec<ReadRequest>) -> bool {
    if requests.is_empty() {
        return false;
    }
    let (mut needs, mut waiting) = (Needs::default(), Vec::with_capacity(requests.len()));
    for ReadRequest { interest, reply } in requests {
        match interest {
            Interest::Nothing => {}
            Interest::Items => needs.every_item = true,
            Interest::Buyer(buyer) => needs.buyers.extend([buyer]),
            Interest::Order(id) => needs.orders.push(id),
        }
        waiting.push(reply);
    }
    let facts = ledger.facts(sale, needs).await.map(Arc::new);
    for reply in waiting {
        let _has_given_up = reply.send(facts.clone());
    }
    facts.is_ok_and(|facts| facts.sale.is_some())
}
