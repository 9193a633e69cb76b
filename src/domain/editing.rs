//! Making, changing and pausing a sale, live or not.

use jiff::Timestamp;

use super::{
    Answer, Item, Outcome, Patch, Precondition, Refusal, Sale, SaleState, Terms, Units,
    books::Books,
};

pub(super) fn put(books: &mut Books, given: &Patch, precondition: &Precondition) -> Answer {
    let terms = given.apply(&Terms::default()).map_err(Refusal::InvalidTerms)?;
    let old = books.facts.sale.as_ref();
    check_may_edit(old, precondition)?;
    // An editor who sends If-Match has read the terms, and leaves one out on purpose.
    if let (Some(old), Precondition::None) = (old, precondition) {
        given.check_leaves_nothing_out(&old.terms())?;
    }
    let outcome = if old.is_none() { Outcome::NewSale } else { Outcome::Sale };
    set_terms(books, terms)?;
    books.facts.report().map(outcome)
}

pub(super) fn patch(books: &mut Books, patch: &Patch, precondition: &Precondition) -> Answer {
    let old = books.facts.sale()?;
    check_may_edit(Some(old), precondition)?;
    let terms = patch.apply(&old.terms()).map_err(Refusal::InvalidTerms)?;
    set_terms(books, terms)?;
    books.facts.report().map(Outcome::Sale)
}

fn check_may_edit(sale: Option<&Sale>, precondition: &Precondition) -> Result<(), Refusal> {
    // A request that only creates a sale is told that the name is taken, even by a closed sale.
    if sale.is_some_and(|sale| sale.closed_at.is_some()) && *precondition != Precondition::Absent {
        return Err(Refusal::SaleClosed);
    }
    precondition.check(sale.map(|sale| sale.revision))
}

pub(super) fn set_terms(Books { facts, changes }: &mut Books, terms: Terms) -> Result<(), Refusal> {
    if let Some(sale) = &facts.sale {
        check_stock_covers_orders(sale, &terms)?;
    }
    let sale = facts.sale.get_or_insert_with(|| Sale { created_at: facts.now, ..Sale::default() });
    let offers = sale.items.iter().map(|(sku, item)| (sku, &item.offer));
    if sale.rules != terms.rules || !offers.eq(&terms.offers) {
        let items = terms.offers.into_iter().map(|(sku, offer)| {
            let counted = sale.items.get(&sku).cloned().unwrap_or_default();
            (sku, Item { offer, ..counted })
        });
        sale.items = items.collect();
        sale.revision = sale.revision.next(facts.now);
        if sale.rules.cooldown != terms.rules.cooldown {
            sale.cooldown_since = terms.rules.cooldown.map(|_| sale.revision).unwrap_or_default();
        }
        sale.rules = terms.rules;
        pass_pause_to_queue(sale, facts.now);
        changes.sale = true;
        changes.every_item = true;
    }
    Ok(())
}

fn check_stock_covers_orders(sale: &Sale, terms: &Terms) -> Result<(), Refusal> {
    for (sku, item) in &sale.items {
        let committed = item.committed();
        if terms.offers.get(sku).map_or(Units::ZERO, |offer| offer.stock) < committed {
            return Err(Refusal::StockBelowCommitted { sku: sku.clone(), committed });
        }
    }
    Ok(())
}

pub(super) fn set_paused(books: &mut Books, paused: bool) -> Answer {
    let Books { facts, changes } = books;
    let sale = facts.sale.as_mut().ok_or(Refusal::UnknownSale)?;
    if sale.is_rewound && !paused {
        return Err(Refusal::SaleRewound);
    }
    if sale.closed_at.is_none() {
        let before = sale.pause;
        sale.pause.stops_orders = paused;
        pass_pause_to_queue(sale, facts.now);
        changes.sale |= sale.pause != before;
    } else if !paused {
        return Err(Refusal::SaleClosed);
    }
    facts.report().map(Outcome::Sale)
}

pub(super) fn force_resume(books: &mut Books) -> Answer {
    let sale = books.facts.sale.as_mut().ok_or(Refusal::UnknownSale)?;
    books.changes.sale |= std::mem::take(&mut sale.is_rewound);
    set_paused(books, false)
}

fn pass_pause_to_queue(sale: &mut Sale, now: Timestamp) {
    if sale.state_by_clock(now) != SaleState::Ended {
        sale.pause.stops_queue = sale.pause.stops_orders;
    }
}
