//! What one sale has lost, as far as this node remembers it, and what the log says of that.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use serde_json::json;

use super::journal::JournalEntry;
use crate::domain::{Item, Order, OrderId, Sale, SaleId};

#[derive(Default)]
pub(super) struct Loss {
    /// When the sale was made.
    pub created_at: Timestamp,
    /// The time of the latest lost commit.
    pub committed_at: Timestamp,
    /// The sale after this node's latest lost edit, until that is stored again.
    pub terms: Option<Arc<Sale>>,
    /// Each order in the latest status that this node has seen, until that is stored again.
    pub orders: HashMap<OrderId, Arc<Order>>,
    /// The loss may reach further back than the journal.
    pub may_be_larger: bool,
    pub is_stopped: bool,
    pub is_closed: bool,
    pub tries: u32,
    /// How many orders have been stored again.
    pub stored: usize,
}

impl Loss {
    pub fn add(&mut self, JournalEntry { created_at, receipt, orders, terms, .. }: JournalEntry) {
        if created_at > self.created_at {
            (self.created_at, self.terms) = (created_at, None);
            self.orders.clear();
        } else if created_at < self.created_at {
            return;
        }
        self.committed_at = self.committed_at.max(receipt.issued_at);
        self.terms = terms.or(self.terms.take());
        for order in orders {
            let known = self.orders.get(&order.id).map(|known| known.status);
            if known.is_none() || order.status.may_follow(known) {
                self.orders.insert(order.id.clone(), order);
            }
        }
    }

    pub fn has_work(&self) -> bool {
        self.terms.is_some() || !self.orders.is_empty()
    }

    /// For a sale that is lost as a whole. If another node made it, this one makes it with no stock.
    /// Then no payment gets 404, and the sale is stopped by the time that it gets its terms.
    pub fn sale_to_make(&self) -> Option<Arc<Sale>> {
        self.terms.clone().or_else(|| {
            let (sku, _) = self.orders.values().next()?.lines.iter().next()?;
            let items = [(sku.clone(), Item::default())].into();
            Some(Arc::new(Sale { created_at: self.created_at, items, ..Sale::default() }))
        })
    }

    pub fn report_done(&self, sale: &SaleId) {
        let stored = self.stored;
        if self.may_be_larger {
            tracing::error!(
                %sale,
                "put back {stored} lost orders and payments, but older ones may be missing; \
                 restore those from the shop's records"
            );
        } else {
            tracing::warn!(%sale, "put back {stored} lost orders and payments, which is all that this node had lost");
        }
    }

    pub fn report_delay(&self, sale: &SaleId) {
        tracing::error!(
            %sale,
            "cannot put back {} yet; give the sale its true items and stock, and this node tries again",
            self.remainder()
        );
    }

    /// Nobody else may know these orders, so each gets a line that `sale restore` can read.
    pub fn report_abandoned(&self, sale: &SaleId, cause: &str) {
        if self.has_work() {
            tracing::error!(%sale, "cannot put back {}, since {cause}", self.remainder());
        }
        for order in self.orders.values() {
            let lines = order.lines.iter();
            let items: Vec<_> = lines
                .map(|(sku, units)| json!({"sku": sku.as_str(), "quantity": units.0}))
                .collect();
            let order = json!({
                "id": order.id.as_str(), "buyer": order.buyer.as_str(), "items": items,
                "status": order.status.as_str(), "created_at": order.created_at,
            });
            tracing::error!(%sale, %order, "an order is lost");
        }
    }

    fn remainder(&self) -> String {
        let edit = if self.terms.is_some() { " and an edit of the sale" } else { "" };
        format!("{} lost orders{edit}", self.orders.len())
    }
}
