//! Stopping a sale whose ledger has gone back in time, and giving it what it has lost.

use jiff::Timestamp;

use super::{
    Answer, Basket, BuyerId, Facts, Invalid, Metadata, Order, OrderId, Outcome, Refusal, Sale,
    Status, Terms, books::Books, editing, ordering,
};

/// An order as someone outside the ledger remembers it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LostOrder {
    pub id: OrderId,
    pub buyer: BuyerId,
    pub lines: Basket,
    pub status: Status,
    pub reason: Option<Refusal>,
    pub metadata: Metadata,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
}

impl LostOrder {
    pub const MAX_PER_COMMAND: usize = 1000;
}

impl From<&Order> for LostOrder {
    fn from(order: &Order) -> Self {
        Self {
            id: order.id.clone(),
            buyer: order.buyer.clone(),
            lines: order.lines.clone(),
            status: order.status,
            reason: order.reason.clone(),
            metadata: order.metadata.clone(),
            created_at: Some(order.created_at),
            updated_at: Some(order.updated_at),
            expires_at: order.expires_at,
        }
    }
}

impl Status {
    /// Sorts orders for a restore. Units come back first, and those who have paid go before those
    /// who have not.
    pub fn restore_priority(self) -> u8 {
        match self {
            Self::Cancelled | Self::Expired | Self::Rejected => 0,
            Self::Confirmed => 1,
            Self::Held => 2,
        }
    }
}

impl Sale {
    /// Stops the sale unless it is closed, and makes its `seq` jump. The ledger was still whole at
    /// `intact_at`, so a later jump means that another node has noticed the same rewind.
    pub fn rewind(&mut self, now: Timestamp, intact_at: Timestamp) {
        self.is_rewound = self.closed_at.is_none();
        if !self.jumps.has_jumped_since(intact_at) {
            self.jumps.add(self.last_seq, now);
        }
    }
}

pub(super) fn rewind(books: &mut Books, intact_at: Timestamp) -> Answer {
    let Books { facts, changes } = books;
    facts.sale.as_mut().ok_or(Refusal::UnknownSale)?.rewind(facts.now, intact_at);
    changes.sale = true;
    facts.report().map(Outcome::Sale)
}

/// Gives a rewound sale these terms, unless it has later ones. A sale that is missing is made again,
/// as a rewound one.
pub(super) fn restore_terms(books: &mut Books, lost: &Sale) -> Answer {
    match &books.facts.sale {
        Some(sale) if sale.revision.0 >= lost.revision.0 => {}
        Some(sale) if !sale.is_rewound => return Err(Refusal::NotRewound),
        Some(sale) if sale.created_at != lost.created_at => return Err(Refusal::TermsChanged),
        known => {
            let (is_missing, now) = (known.is_none(), books.facts.now);
            editing::set_terms(books, terms_to_restore(lost))?;
            // Equal terms need their revision too, or another node's earlier edit would replace them.
            (books.changes.sale, books.changes.every_item) = (true, true);
            let sale = books.facts.sale.as_mut().expect("it has just got its terms");
            // The old revision lets another node restore an edit that came after this one.
            (sale.created_at, sale.revision) = (lost.created_at, lost.revision);
            sale.cooldown_since = lost.cooldown_since;
            if is_missing {
                sale.rewind(now, Timestamp::MAX);
            }
        }
    }
    books.facts.report().map(Outcome::Sale)
}

/// A lost close becomes the sale's end, so that no resume sells the units that went back to the shop.
fn terms_to_restore(lost: &Sale) -> Terms {
    let mut terms = lost.terms();
    if let Some(closed_at) = lost.closed_at {
        let end = terms.rules.ends_at.map_or(closed_at, |end| end.min(closed_at));
        terms.rules.starts_at.take_if(|start| *start >= end);
        terms.rules.ends_at = Some(end);
    }
    terms
}

pub(super) fn restore(books: &mut Books, orders: &[LostOrder]) -> Answer {
    if !books.facts.sale()?.is_rewound {
        return Err(Refusal::NotRewound);
    }
    let mut in_turn: Vec<_> = orders.iter().enumerate().collect();
    in_turn.sort_by_key(|(_, order)| order.status.restore_priority());
    let mut failed = Vec::new();
    for (at, lost) in in_turn {
        match restored(&books.facts, lost) {
            Ok(Some(order)) => {
                let now = books.facts.now;
                books.record_at(order, lost.updated_at.map_or(now, |time| time.min(now)));
            }
            Ok(None) => {}
            Err(refusal) => failed.push((at, refusal)),
        }
    }
    failed.sort_by_key(|&(at, _)| at);
    let failed = failed.into_iter().map(|(at, refusal)| (orders[at].id.clone(), refusal));
    Ok(Outcome::Restored { failed: failed.collect() })
}

/// The order to store. `None` if the ledger has it already, as it was or as it later became.
///
/// Statuses only move forward, so the same orders give the same result in any order and any number
/// of times.
fn restored(facts: &Facts, lost: &LostOrder) -> Result<Option<Order>, Refusal> {
    let is_overdue =
        lost.status == Status::Held && lost.expires_at.is_some_and(|at| at <= facts.now);
    let status = if is_overdue { Status::Expired } else { lost.status };
    let known = facts.orders.get(&lost.id);
    let order = match known {
        None => new_order(facts, lost, status)?,
        Some(known) if (&known.buyer, &known.lines) != (&lost.buyer, &lost.lines) => {
            return Err(Refusal::IdReused);
        }
        Some(known) if known.status == Status::Rejected && status.has_units() => {
            return Err(Refusal::OrderRejected);
        }
        // Had the payment been there, that cancel would have been refused. Now it needs a refund.
        Some(known)
            if known.reason == Some(Refusal::OrderCancelled) && status == Status::Confirmed =>
        {
            return Err(Refusal::OrderCancelled);
        }
        Some(known) if !status.may_follow(Some(known.status)) => return Ok(None),
        Some(known) => {
            let metadata = known.metadata.with(&lost.metadata).map_err(Refusal::MetadataFull)?;
            Order { status, reason: lost.reason.clone(), metadata, ..Order::clone(known) }
        }
    };
    if status.has_units() && !known.is_some_and(|known| known.status.has_units()) {
        ordering::check_skus(facts, &order.lines)?;
        ordering::check_stock(facts.sale()?, &order.lines)?;
    }
    Ok(Some(order))
}

fn new_order(facts: &Facts, lost: &LostOrder, status: Status) -> Result<Order, Refusal> {
    let (sale, now) = (facts.sale()?, facts.now);
    let expires_at = match status {
        Status::Held => {
            let no_end = || Invalid("a held order needs expires_at, or a sale with holds".into());
            let end = lost.expires_at.or_else(|| Some(now + sale.rules.hold?));
            Some(end.ok_or_else(no_end).map_err(Refusal::InvalidTerms)?)
        }
        Status::Expired => Some(lost.expires_at.unwrap_or(now)),
        Status::Confirmed | Status::Cancelled | Status::Rejected => None,
    };
    Ok(Order {
        number: sale.next_seq(),
        id: lost.id.clone(),
        buyer: lost.buyer.clone(),
        lines: lost.lines.clone(),
        status,
        reason: lost.reason.clone(),
        metadata: lost.metadata.clone(),
        created_at: lost.created_at.or(lost.updated_at).unwrap_or(now),
        updated_at: now,
        expires_at,
    })
}
