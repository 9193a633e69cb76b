//! What this node last saw of a sale. It only picks the cheaper way to ask the ledger.

use foldhash::HashMap;

use crate::domain::{Command, Facts, Revision, SaleState, Sku, Units};

#[derive(Default)]
pub(super) struct LocalCopy {
    /// `None` until the ledger has been asked, and for a sale that does not exist.
    state: Option<SaleState>,
    revision: Revision,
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
        self.state = Some(sale.state(facts.now));
        self.available.extend(sale.items.iter().map(|(sku, item)| (sku.clone(), item.available())));
    }

    pub fn knows_the_sale(&self) -> bool {
        self.state.is_some()
    }

    /// Also of any order in a sale that it knows nothing about.
    pub fn may_lose(&self, command: &Command) -> bool {
        let Command::Place(request) = command else { return false };
        let is_short = |(sku, units)| self.available.get(sku).is_some_and(|&left| left < units);
        self.state != Some(SaleState::Open) || request.lines.iter().any(is_short)
    }
}
