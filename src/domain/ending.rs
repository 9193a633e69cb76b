//! Closing a sale for good, and removing one.

use super::{
    Answer, Changes, Facts, Outcome, Precondition, Refusal, Sale, SaleState, Units, books::Books,
};

/// Fixes how many units are unsold, so that the shop can sell them elsewhere. Safe to repeat.
pub(super) fn close(books: &mut Books, has_tickets: bool) -> Answer {
    let Books { facts, changes } = books;
    let sale = facts.sale.as_mut().ok_or(Refusal::UnknownSale)?;
    if sale.is_rewound {
        return Err(Refusal::SaleRewound);
    }
    if sale.closed_at.is_none() {
        check_nobody_waits(sale, has_tickets)?;
        sale.closed_at = Some(facts.now);
        for item in sale.items.values_mut() {
            item.unsold = Some(item.available());
        }
        // Another node may have decided a late payment with no lock. The new revision makes it
        // decide again.
        sale.revision = sale.revision.next(facts.now);
        changes.sale = true;
        changes.every_item = true;
    }
    facts.report().map(Outcome::Sale)
}

pub(super) fn delete(
    books: &mut Books,
    precondition: &Precondition,
    agreed_sold: Option<Units>,
    has_tickets: bool,
    delivered_through: Option<i64>,
) -> Answer {
    let (sale, now) = (books.facts.sale()?, books.facts.now);
    precondition.check(Some(sale.revision))?;
    if sale.state(now) == SaleState::Open {
        return Err(Refusal::SaleOpen);
    }
    check_nobody_waits(sale, has_tickets)?;
    if delivered_through.is_some_and(|seq| seq < sale.last_seq) {
        return Err(Refusal::SaleHasWebhooks);
    }
    let sold = sale.levels().sold;
    if sold > Units::ZERO && agreed_sold != Some(sold) {
        return Err(Refusal::SaleHasOrders { sold });
    }
    books.facts = Facts { now, ..Facts::default() };
    books.changes = Changes { deleted: true, ..Changes::default() };
    Ok(Outcome::Deleted)
}

fn check_nobody_waits(sale: &Sale, has_tickets: bool) -> Result<(), Refusal> {
    if sale.levels().held > Units::ZERO {
        Err(Refusal::SaleHasHolds)
    } else if has_tickets {
        Err(Refusal::SaleHasTickets)
    } else {
        Ok(())
    }
}
