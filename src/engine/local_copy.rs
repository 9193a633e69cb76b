//! What this node last saw of a sale. It says neither yes nor no to anyone.

use foldhash::HashMap;
use jiff::Timestamp;
use tokio::time::Instant;

use crate::domain::{Cooldown, Facts, OrderRequest, Revision, SaleState, Sku, Units};

/// How an order would fare, were the sale still as this node last saw it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outlook {
    Good,
    /// The sale is open, and no order has shown this node one of the items yet.
    NewItem,
    /// This node has not seen the sale, or it may have started since.
    Unclear,
    Bad,
}

impl Outlook {
    pub fn may_lose(self) -> bool {
        matches!(self, Self::Unclear | Self::Bad)
    }
}

#[derive(Default)]
pub(super) struct LocalCopy {
    /// `None` until the ledger has been asked, and for a sale that does not exist.
    state: Option<SaleState>,
    revision: Revision,
    /// By the ledger's clock.
    pub seen_at: Timestamp,
    /// While it is scheduled: when it starts, by this node's clock.
    starts: Option<Instant>,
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
        self.seen_at = facts.now;
        let to_start =
            sale.rules.starts_at.and_then(|at| at.duration_since(facts.now).try_into().ok());
        self.starts = to_start.and_then(|wait| Instant::now().checked_add(wait));
        self.cooldown = sale.cooldown();
        self.state = Some(sale.state(facts.now));
        self.available.extend(sale.items.iter().map(|(sku, item)| (sku.clone(), item.available())));
    }

    pub fn knows_the_sale(&self) -> bool {
        self.state.is_some()
    }

    pub fn outlook(&self, request: &OrderRequest) -> Outlook {
        let mut outlook = match self.state {
            Some(SaleState::Open) => Outlook::Good,
            Some(SaleState::Paused | SaleState::Ended) => return Outlook::Bad,
            Some(SaleState::Scheduled) if self.starts > Some(Instant::now()) => {
                return Outlook::Bad;
            }
            Some(SaleState::Scheduled) | None => return Outlook::Unclear,
        };
        for (sku, units) in request.lines.iter() {
            match self.available.get(sku) {
                Some(&left) if left < units => return Outlook::Bad,
                Some(_) => {}
                None => outlook = Outlook::NewItem,
            }
        }
        outlook
    }
}
