//! What this node last saw of a sale. It says neither yes nor no to anyone.

use foldhash::HashMap;
use jiff::Timestamp;
use tokio::time::Instant;

use crate::domain::{Cooldown, Facts, Revision, SaleState, Sku, Units};

#[derive(Default)]
pub(super) struct LocalCopy {
    /// `None` until the ledger has been asked, and for a sale that does not exist.
    pub state: Option<SaleState>,
    revision: Revision,
    /// By the ledger's clock.
    pub seen_at: Timestamp,
    /// While it is scheduled: when it starts, by this node's clock.
    pub starts: Option<Instant>,
    pub cooldown: Option<Cooldown>,
    pub available: HashMap<Sku, Units>,
}

impl LocalCopy {
    pub fn learn(&mut self, facts: &Facts) {
        let Some(sale) = &facts.sale else {
            *self = Self::default();
            return;
        };
        if sale.revision != self.revision {
            self.revision = sale.revision;
            self.available.clear();
        }
        self.seen_at = facts.now;
        let to_start =
            sale.rules.starts_at.and_then(|at| at.duration_since(facts.now).try_into().ok());
        self.starts = to_start.and_then(|wait| Instant::now().checked_add(wait));
        self.cooldown = sale.cooldown();
        self.state = Some(sale.state(facts.now));
        self.available.extend(sale.items.iter().map(|(sku, item)| (sku.clone(), item.available())));
    }
}
