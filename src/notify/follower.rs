//! Follows one sale's events as they are committed.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::time::Instant;

use super::{Interest, SharedReads};
use crate::{
    batcher::Busy,
    domain::{Event, SaleId},
    ledger::Range,
};

pub struct Follower {
    shared_reads: Arc<SharedReads>,
    sale: SaleId,
    /// Distinguishes the sale from a later sale of the same name, whose event numbers start again.
    created_at: Timestamp,
    range: Range,
}

impl Follower {
    /// Returns `None` if there is no such sale.
    pub async fn of(
        shared_reads: Arc<SharedReads>,
        sale: SaleId,
        range: Range,
    ) -> Result<Option<Self>, Busy> {
        let facts = shared_reads.read(&sale, Interest::Nothing).await?;
        Ok(facts.sale.as_ref().map(|found| Self {
            created_at: found.created_at,
            shared_reads,
            sale,
            range,
        }))
    }

    /// Returns the next page of events, which is empty if nothing happens within `wait`. Returns
    /// `None` if the sale is gone.
    pub async fn next(&mut self, wait: Duration) -> Result<Option<Vec<Event>>, Busy> {
        let until = Instant::now() + wait;
        loop {
            let facts = self.shared_reads.read(&self.sale, Interest::Nothing).await?;
            let same_sale = facts.sale.as_ref().filter(|sale| sale.created_at == self.created_at);
            let Some(sale) = same_sale else { return Ok(None) };
            if sale.last_seq > self.range.after {
                let events = self.shared_reads.ledger.events(&self.sale, self.range).await?;
                self.range.after =
                    events.iter().flatten().last().map_or(self.range.after, |last| last.seq);
                return Ok(events);
            }
            if Instant::now() >= until || self.is_winding_down() {
                return Ok(Some(Vec::new()));
            }
        }
    }

    pub fn is_winding_down(&self) -> bool {
        self.shared_reads.tasks.stopping.is_cancelled()
    }
}
