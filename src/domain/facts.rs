//! What `decide` needs from a ledger, and what it gives back to be stored.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::{
    Answer, Basket, BuyerId, Command, Event, Order, OrderId, OrderRequest, Refusal, Sale,
    SaleReport, SaleState, Sku, Span,
};

/// The part of a sale that a batch can touch.
///
/// A ledger also reads the buyer and the items of each order that it finds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Needs {
    /// An id may repeat: that is rare, and costs less than hashing every id.
    pub orders: Vec<OrderId>,
    /// Whether to read up to [`Needs::MAX_DUE_HOLDS`] held orders whose time is up, the longest due
    /// first.
    pub due_holds: bool,
    pub buyers: HashSet<BuyerId>,
    /// The subset of `buyers` whose orders must be counted.
    pub counted_buyers: HashSet<BuyerId>,
    pub skus: HashSet<Sku>,
    pub every_item: bool,
}

impl Needs {
    /// Several batches' worth, so that expiry keeps up with a sale at full speed.
    pub const MAX_DUE_HOLDS: usize = 4096;

    pub fn of<'a>(commands: impl IntoIterator<Item = &'a Command>) -> Self {
        let mut needs = Self::default();
        for command in commands {
            match command {
                Command::Place(request) => needs.add_request(request),
                Command::Redeem { tickets, .. } => {
                    tickets.iter().for_each(|ticket| needs.add_request(&ticket.order));
                }
                Command::Confirm { id, .. } | Command::Cancel { id, .. } => {
                    needs.orders.push(id.clone());
                }
                Command::Restore(orders) => {
                    for order in orders.iter() {
                        needs.add_order(&order.id, &order.buyer, &order.lines);
                    }
                }
                Command::ExpireHolds => needs.due_holds = true,
                Command::Put { .. }
                | Command::Patch { .. }
                | Command::SetPaused(_)
                | Command::ForceResume
                | Command::Rewind { .. }
                | Command::RestoreTerms(_)
                | Command::Close { .. }
                | Command::Delete { .. } => needs.every_item = true,
            }
        }
        needs
    }

    pub fn whole_sale() -> Self {
        Self { every_item: true, ..Self::default() }
    }

    fn add_order(&mut self, id: &OrderId, buyer: &BuyerId, lines: &Basket) {
        self.orders.push(id.clone());
        self.buyers.insert(buyer.clone());
        self.skus.extend(lines.iter().map(|(sku, _)| sku.clone()));
    }

    fn add_request(&mut self, request: &OrderRequest) {
        self.add_order(&request.id, &request.buyer, &request.lines);
        if request.is_by_token {
            self.counted_buyers.insert(request.buyer.clone());
        }
    }
}

/// What a batch needs, read from one snapshot of the ledger. A needed thing that is absent does not
/// exist.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Facts {
    /// The time by the ledger's clock, so that nodes' clocks do not matter.
    pub now: Timestamp,
    pub sale: Option<Sale>,
    pub orders: HashMap<OrderId, Arc<Order>>,
    /// Each buyer's units in held and confirmed orders.
    pub holdings: HashMap<BuyerId, Basket>,
    /// The counts are right only for the counted buyers, and only up to
    /// [`OrderRequest::MAX_BY_TOKEN`].
    pub order_counts: HashMap<BuyerId, usize>,
}

impl Facts {
    pub(super) fn sale(&self) -> Result<&Sale, Refusal> {
        self.sale.as_ref().ok_or(Refusal::UnknownSale)
    }

    pub(super) fn report(&self) -> Result<Box<SaleReport>, Refusal> {
        Ok(Box::new(self.sale()?.clone().report(self.now)))
    }

    pub fn state(&self) -> Option<SaleState> {
        self.sale.as_ref().map(|sale| sale.state(self.now))
    }

    pub fn order(&self, id: &OrderId) -> Result<Arc<Order>, Refusal> {
        self.sale()?;
        self.orders.get(id).cloned().ok_or(Refusal::UnknownOrder)
    }
}

#[derive(Debug)]
pub struct Decision {
    /// One answer for each command, in order. No answer may be sent before the changes are on disk.
    pub answers: Vec<Answer>,
    /// The facts as the batch leaves them.
    pub facts: Facts,
    pub changes: Changes,
}

/// Which of a decision's facts must be stored.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// The stored sale is deleted, with all its rows. Any other changes describe a new sale.
    pub deleted: bool,
    /// The sale is new, or anything in it changed.
    pub sale: bool,
    /// The terms changed or the sale was closed, and its items replace all the stored ones.
    pub every_item: bool,
    /// Items whose counts changed.
    pub skus: HashSet<Sku>,
    /// Buyers who are new, or whose holdings changed.
    pub buyers: HashSet<BuyerId>,
    /// The new events, in order of `seq`. Each carries the order to store.
    pub events: Vec<Event>,
    /// Tickets that leave the ledger's own queue.
    pub redeemed: Vec<Span>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        !self.deleted && !self.sale
    }
}
