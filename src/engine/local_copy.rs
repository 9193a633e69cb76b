//! What this node last saw of a sale. It says neither yes nor no to anyone.

use foldhash::HashMap;

use crate::domain::{Cooldown, Facts, OrderRequest, Revision, SaleState, Sku, Units};

#[derive(Default)]
pub(super) struct LocalCopy {
    /// `None` until the ledger has been asked, and for a sale that does not exist.
    state: Option<SaleState>,
    revision: Revision,
    pub cooldown: Option<Cooldown>,
    available: HashMap<Sku, Units>,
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
        self.cooldown = sale.cooldown();
        self.state = Some(sale.state(facts.now));
        self.available.extend(sale.items.iter().map(|(sku, item)| (sku.clone(), item.available())));
    }

    pub fn knows_the_sale(&self) -> bool {
        self.state.is_some()
    }

    /// Also of any order in a sale that it knows nothing about.
    pub fn may_lose(&self, request: &OrderRequest) -> bool {
        let is_short = |(sku, units)| self.available.get(sku).is_some_and(|&left| left < units);
        self.state != Some(SaleState::Open) || request.lines.iter().any(is_short)
    }
}
