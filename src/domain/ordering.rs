//! The life of an order: placed, then confirmed, cancelled or expired.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Answer, Basket, BuyerId, Facts, Metadata, Order, OrderId, OrderRequest, Outcome, Refusal, Sale,
    SaleState, Span, Status, Ticket, Units, books::Books,
};

pub(super) fn place(books: &mut Books, request: &OrderRequest) -> Answer {
    if let Some(answer) = answer_without_selling(&books.facts, request) {
        return answer;
    }
    let order = winner(&books.facts, request, books.facts.now)?;
    Ok(Outcome::NewOrder(books.record(order)))
}

pub(super) fn redeem(books: &mut Books, mut tickets: &[Ticket], are_in_ledger: bool) -> Answer {
    if books.facts.state() == Some(SaleState::Paused) {
        // Tickets that were decided before the pause may leave the queue, or they would look like
        // waiting buyers.
        let is_decided = |ticket: &&Ticket| books.facts.orders.contains_key(&ticket.order.id);
        tickets = &tickets[..tickets.iter().take_while(is_decided).count()];
        if tickets.is_empty() {
            return Err(Refusal::Paused);
        }
    }
    if are_in_ledger && books.facts.sale.is_some() {
        books.changes.sale = true;
        books.changes.redeemed.extend(Span::of(tickets));
    }
    let redeem = |ticket: &Ticket| {
        // A queue outside the ledger knows a sale only by its name, which a deleted one may have had.
        if !are_in_ledger && ticket.arrived_at < books.facts.sale()?.created_at {
            return Err(Refusal::UnknownSale);
        }
        redeem_one(books, ticket)
    };
    Ok(Outcome::Redeemed(tickets.iter().map(redeem).collect()))
}

fn redeem_one(books: &mut Books, Ticket { order, arrived_at, .. }: &Ticket) -> Answer {
    let facts = &books.facts;
    if let Some(answer) = answer_to_resend(facts, order) {
        return answer;
    }
    let new = winner(facts, order, *arrived_at)?;
    let sale = facts.sale()?;
    let state = if sale.pause.stops_queue {
        SaleState::Ended // while this ticket waited through a pause
    } else {
        // A queue's clock may be ahead of the ledger's, and must not open a sale early.
        sale.state_by_clock(facts.now.min(*arrived_at))
    };
    match check_new_order(facts, order, state) {
        Ok(()) => Ok(Outcome::NewOrder(books.record(new))),
        // Do not store this loser, or a token could fill the ledger with rejected orders.
        Err(refusal)
            if check_token_terms(facts, order).and(check_token_count(facts, order)).is_err() =>
        {
            Err(refusal)
        }
        Err(refusal) => {
            let (status, reason) = (Status::Rejected, Some(refusal));
            answer_by_status(books.record(Order { status, reason, expires_at: None, ..new }))
        }
    }
}

impl Refusal {
    /// Whether a queued order gets this refusal only when its ticket is decided. The order is then
    /// stored as rejected, or goes on waiting.
    pub(crate) fn is_left_to_the_queue(&self) -> bool {
        use Refusal::{Ended, LimitExceeded, NotStarted, Paused, SoldOut, UnknownSku};
        matches!(
            self,
            Ended | Paused | NotStarted | LimitExceeded { .. } | SoldOut { .. } | UnknownSku(_)
        )
    }
}

/// The order as it starts if it wins. A hold runs from its decision.
fn winner(facts: &Facts, request: &OrderRequest, created_at: Timestamp) -> Result<Order, Refusal> {
    let (sale, now) = (facts.sale()?, facts.now);
    Ok(Order {
        number: sale.next_seq(),
        id: request.id.clone(),
        buyer: request.buyer.clone(),
        lines: request.lines.clone(),
        status: if sale.rules.hold.is_some() { Status::Held } else { Status::Confirmed },
        reason: None,
        metadata: request.metadata.clone(),
        created_at,
        updated_at: now,
        expires_at: sale.rules.hold.map(|hold| now + hold),
    })
}

/// The answer to a resend or to a loser. `None` means that the order wins.
pub(super) fn answer_without_selling(facts: &Facts, request: &OrderRequest) -> Option<Answer> {
    let check = || check_new_order(facts, request, facts.sale()?.state(facts.now));
    answer_to_resend(facts, request).or_else(|| check().err().map(Err))
}

fn answer_to_resend(facts: &Facts, request: &OrderRequest) -> Option<Answer> {
    let order = facts.orders.get(&request.id)?;
    Some(
        request
            .check_repeats(&order.buyer, &order.lines)
            .and_then(|()| answer_by_status(order.clone())),
    )
}

/// Answers yes only if the order has its units now.
fn answer_by_status(order: Arc<Order>) -> Answer {
    match order.status {
        Status::Held | Status::Confirmed => Ok(Outcome::Order(order)),
        Status::Expired => Err(Refusal::HoldExpired),
        Status::Cancelled => Err(order.reason.clone().unwrap_or(Refusal::OrderCancelled)),
        Status::Rejected => {
            Err(order.reason.clone().map(Box::new).map_or(Refusal::OrderRejected, Refusal::Stored))
        }
    }
}

fn check_new_order(facts: &Facts, request: &OrderRequest, state: SaleState) -> Result<(), Refusal> {
    check_token_terms(facts, request)?;
    check_skus(facts, &request.lines)?;
    match state {
        SaleState::Ended => Err(Refusal::Ended),
        SaleState::Paused => Err(Refusal::Paused),
        SaleState::Scheduled => Err(Refusal::NotStarted),
        SaleState::Open => {
            check_token_count(facts, request)?;
            check_room(facts, &request.buyer, &request.lines)
        }
    }
}

/// With no hold a browser could have units unpaid, and with no limit it could have them all.
fn check_token_terms(facts: &Facts, request: &OrderRequest) -> Result<(), Refusal> {
    let rules = &facts.sale()?.rules;
    let allows_tokens = rules.hold.is_some() && rules.limit_per_buyer.is_some();
    if request.is_by_token && !allows_tokens { Err(Refusal::NotForTokens) } else { Ok(()) }
}

/// Limits a token's orders, or a buyer could keep a hold for ever by cancelling and ordering again.
fn check_token_count(facts: &Facts, request: &OrderRequest) -> Result<(), Refusal> {
    let is_spent = |&count: &usize| count >= OrderRequest::MAX_BY_TOKEN;
    if request.is_by_token && facts.order_counts.get(&request.buyer).is_some_and(is_spent) {
        return Err(Refusal::TooManyOrders);
    }
    Ok(())
}

pub(super) fn check_skus(facts: &Facts, lines: &Basket) -> Result<(), Refusal> {
    let items = &facts.sale()?.items;
    match lines.iter().find(|(sku, _)| !items.contains_key(*sku)) {
        Some((sku, _)) => Err(Refusal::UnknownSku(sku.clone())),
        None => Ok(()),
    }
}

/// Whether the buyer's allowance and the stock cover every line. The SKUs are known to exist.
fn check_room(facts: &Facts, buyer: &BuyerId, lines: &Basket) -> Result<(), Refusal> {
    let sale = facts.sale()?;
    let nothing = Basket::default();
    let has = facts.holdings.get(buyer).unwrap_or(&nothing);
    let passed = |limit: Option<Units>, total| limit.filter(|&limit| total > limit);

    if let Some(limit) = passed(sale.rules.limit_per_buyer, has.total() + lines.total()) {
        return Err(Refusal::LimitExceeded { sku: None, limit });
    }
    for (sku, units) in lines.iter() {
        if let Some(limit) = passed(sale.items[sku].offer.limit_per_buyer, has.get(sku) + units) {
            return Err(Refusal::LimitExceeded { sku: Some(sku.clone()), limit });
        }
    }
    check_stock(sale, lines)
}

/// The SKUs are known to exist.
pub(super) fn check_stock(sale: &Sale, lines: &Basket) -> Result<(), Refusal> {
    let wanted = lines.iter().map(|(sku, units)| (sku, units, &sale.items[sku]));
    // If several lines lack stock, name one that is gone for good, so that the buyer does not wait
    // in vain.
    let short = wanted.filter(|(_, units, item)| item.available() < *units);
    match short.min_by_key(|(_, units, item)| item.available() + item.held >= *units) {
        Some((sku, _, item)) => Err(Refusal::SoldOut { sku: sku.clone(), held: item.held }),
        None => Ok(()),
    }
}

/// In a rewound sale, an unknown order may only be waiting to be restored.
fn order_to_change(facts: &Facts, id: &OrderId) -> Result<Arc<Order>, Refusal> {
    let is_rewound = facts.sale()?.is_rewound;
    facts.order(id).map_err(|unknown| if is_rewound { Refusal::NotRestoredYet } else { unknown })
}

/// A payment has arrived. Safe to repeat: a payment provider may call twice.
pub(super) fn confirm(books: &mut Books, id: &OrderId, metadata: &Metadata) -> Answer {
    let facts = &books.facts;
    let order = order_to_change(facts, id)?;
    let gets_units = match order.status {
        Status::Confirmed | Status::Cancelled => return answer_by_status(order),
        Status::Rejected => return Err(Refusal::OrderRejected),
        Status::Held => true,
        // It may have been paid in time, or its units may belong to a lost order.
        Status::Expired if facts.sale()?.is_rewound => return Err(Refusal::NotRestoredYet),
        // The unsold units have gone back to the shop.
        Status::Expired if facts.sale()?.closed_at.is_some() => false,
        Status::Expired => check_skus(facts, &order.lines)
            .and_then(|()| check_room(facts, &order.buyer, &order.lines))
            .is_ok(),
    };
    let metadata = order.metadata.with(metadata).map_err(Refusal::MetadataFull)?;
    // A payment that is turned down gets refunded, so a redelivery of it must never succeed.
    let (status, reason) = if gets_units {
        (Status::Confirmed, None)
    } else {
        (Status::Cancelled, Some(Refusal::PaidTooLate))
    };
    answer_by_status(books.record(Order { status, reason, metadata, ..Order::clone(&order) }))
}

pub(super) fn cancel(books: &mut Books, id: &OrderId, force: bool) -> Answer {
    let order = order_to_change(&books.facts, id)?;
    // In a rewound sale, an order that looks unpaid may only have lost its payment.
    let may_be_paid = !force && books.facts.sale()?.is_rewound;
    match order.status {
        Status::Expired if may_be_paid => Err(Refusal::NotRestoredYet),
        Status::Cancelled => Ok(Outcome::Order(order)),
        Status::Rejected => Err(Refusal::OrderRejected),
        // A stale "payment failed" must not undo a paid order.
        Status::Confirmed if !force => Err(Refusal::OrderConfirmed),
        Status::Held | Status::Confirmed | Status::Expired => {
            let reason = may_be_paid.then_some(Refusal::OrderCancelled);
            let cancelled = Order { status: Status::Cancelled, reason, ..Order::clone(&order) };
            Ok(Outcome::Order(books.record(cancelled)))
        }
    }
}

pub(super) fn expire_holds(books: &mut Books) -> Outcome {
    let now = books.facts.now;
    let mut due: Vec<Order> = (books.facts.orders.values())
        .filter(|order| order.status == Status::Held)
        .filter(|order| order.expires_at.is_some_and(|at| at <= now))
        .map(|order| Order { status: Status::Expired, ..Order::clone(order) })
        .collect();
    due.sort_unstable_by_key(|order| (order.expires_at, order.number));
    let count = due.len();
    for order in due {
        books.record(order);
    }
    Outcome::HoldsExpired(count)
}
