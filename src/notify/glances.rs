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
    desk::{Busy, Desk, Desks, Errand, MAX_WAITING, reply_by},
    domain::{BuyerId, Facts, Needs, OrderId, SaleId},
    ledger::{self, Ledger, PATIENCE},
    plumbing::Crew,
};

const PACE: Duration = Duration::from_millis(100);

/// What the facts must hold, besides the sale without its items.
pub enum Interest {
    Nothing,
    Items,
    Buyer(BuyerId),
    Order(OrderId),
}

pub struct Glances {
    pub(super) ledger: Arc<dyn Ledger>,
    desks: Desks<Glance>,
    pub(super) crew: Crew,
}

struct Glance {
    interest: Interest,
    seen: oneshot::Sender<ledger::Result<Arc<Facts>>>,
}

impl Errand for Glance {
    fn lines(&self) -> usize {
        1
    }
}

impl Glances {
    pub fn new(ledger: Arc<dyn Ledger>) -> Self {
        let crew = Crew::default();
        Self { ledger, desks: Desks::new(&crew), crew }
    }

    pub async fn at(&self, sale: &SaleId, interest: Interest) -> Result<Arc<Facts>, Busy> {
        let (seen, facts) = oneshot::channel();
        self.desks
            .hand_in(sale, Glance { interest, seen }, |desk| serve(self.ledger.clone(), desk));
        Ok(reply_by(Instant::now() + PATIENCE, facts).await??)
    }

    /// Ends the waits of all followers. Glances are still answered.
    pub fn wind_down(&self) {
        self.crew.stopping.cancel();
    }
}

async fn serve(ledger: Arc<dyn Ledger>, mut desk: Desk<Glance>) {
    while let Some(glances) = desk.next_batch(MAX_WAITING).await {
        // Apart, since SQLite looks names up between two commits, and a catalogue takes long to read.
        let (of_items, of_names) =
            glances.into_iter().partition(|glance| matches!(glance.interest, Interest::Items));
        let exists =
            join(read(&*ledger, &desk.sale, of_items), read(&*ledger, &desk.sale, of_names));
        // Made-up sale names get no time to pile up.
        desk.lingers = exists.await != (false, false);
        sleep(PACE).await;
    }
}

/// Returns whether it found the sale.
async fn read(ledger: &dyn Ledger, sale: &SaleId, glances: Vec<Glance>) -> bool {
    if glances.is_empty() {
        return false;
    }
    let (mut needs, mut waiting) = (Needs::default(), Vec::with_capacity(glances.len()));
    for Glance { interest, seen } in glances {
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
