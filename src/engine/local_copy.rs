//! What this node last saw of a sale. The copy may be stale, so it never decides an order.

use foldhash::HashMap;
use jiff::Timestamp;
use tokio::time::Instant;

use crate::domain::{Cooldown, Facts, Revision, SaleState, Sku, Units};

#[derive(Default)]
pub(super) struct LocalCopy {
    /// The state is `None` until the ledger has been read, and for a sale that does not exist.
    pub state: Option<SaleState>,
    revision: Revision,
    /// When the sale was last seen, by the ledger's clock.
    pub seen_at: Timestamp,
    /// When a scheduled sale starts, by this node's clock.
    pub starts_at: Option<Instant>,
    pub cooldown: Option<Cooldown>,
    pub available: HashMap<Sku, Units>,
}

impl LocalCopy {
    pub fn refresh(&mut self, facts: &Facts) {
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
        self.starts_at = to_start.and_then(|wait| Instant::now().checked_add(wait));
        self.cooldown = sale.cooldown();
        self.state = Some(sale.state(facts.now));
        self.available.extend(sale.items.iter().map(|(sku, item)| (sku.clone(), item.available())));
    }
}
