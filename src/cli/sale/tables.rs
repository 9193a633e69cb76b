//! Sales, laid out for people.

use jiff::tz::TimeZone;

use super::times;
use crate::{
    cli::words::{counted, harmless, number, table},
    client::{Item, Offer, Sale, Terms},
};

/// Of more, the terms would scroll away. `--json` has them all.
const ITEMS_SHOWN: usize = 200;
const NOTHING: &str = "-";

pub(super) fn summary(Sale { id, state, terms }: &Sale) -> String {
    let [available, held, sold] = totals(&terms.items);
    format!("{id} is {state}: {available} available, {held} held, {sold} sold")
}

pub(super) fn sale(sale: &Sale, zone: &TimeZone) -> String {
    let row = |Item { offer, available, held, sold }: &Item| {
        offer_cells(offer)
            .into_iter()
            .chain([available, held, sold].map(|&units| number(units)))
            .collect()
    };
    let items = items(&["Available", "Held", "Sold"], &sale.terms.items, row);
    format!("{items}\n\n{}\n{}", summary(sale), rules(&sale.terms, zone))
}

pub(super) fn draft(name: &str, terms: &Terms, zone: &TimeZone) -> String {
    let items = items(&[], &terms.items, |offer| offer_cells(offer).into());
    let units = counted(terms.items.iter().map(|offer| offer.stock).sum::<i64>(), "unit");
    format!("{items}\n\n{name} would have {units}; nothing was changed\n{}", rules(terms, zone))
}

pub(super) fn sales(sales: &[Sale], zone: &TimeZone) -> String {
    if sales.is_empty() {
        return "there are no sales; make one with: stockgate sale put".into();
    }
    let row = |Sale { id, state, terms }: &Sale| {
        let [starts, ends] = [terms.starts_at, terms.ends_at]
            .map(|time| time.map_or(NOTHING.into(), |time| times::moment(time, zone)));
        [id.clone(), state.clone(), starts, ends].into_iter().chain(totals(&terms.items)).collect()
    };
    table(
        &["Sale", "State", "Starts", "Ends"],
        &["Available", "Held", "Sold"],
        sales.iter().map(row),
    )
}

fn rules<I>(terms: &Terms<I>, zone: &TimeZone) -> String {
    let moment = |time| times::moment(time, zone);
    let rules = [
        ("starts", terms.starts_at.map(moment), "at once"),
        ("ends", terms.ends_at.map(moment), "never"),
        (
            "limit",
            terms.limit_per_buyer.map(|limit| counted(limit, "unit") + " for each buyer"),
            "none",
        ),
        ("hold", terms.hold_seconds.map(times::length), "none: an order is final at once"),
        ("cooldown", terms.cooldown_seconds.map(times::length), "none"),
    ];
    rules
        .map(|(name, value, unset)| format!("  {name:<9} {}", value.as_deref().unwrap_or(unset)))
        .join("\n")
}

fn items<I>(counts: &[&str], items: &[I], row: impl Fn(&I) -> Vec<String>) -> String {
    let numbers = [&["Limit", "Stock"], counts].concat();
    let shown = table(&["SKU", "Name"], &numbers, items.iter().take(ITEMS_SHOWN).map(row));
    match items.len().saturating_sub(ITEMS_SHOWN) {
        0 => shown,
        more => format!("{shown}\nand {}, which --json lists", counted(more, "other item")),
    }
}

fn offer_cells(offer: &Offer) -> [String; 4] {
    let name = offer.name.as_deref().map_or(NOTHING.into(), harmless);
    [
        offer.sku.clone(),
        name,
        offer.limit_per_buyer.map_or(NOTHING.into(), number),
        number(offer.stock),
    ]
}

fn totals(items: &[Item]) -> [String; 3] {
    let counts: [fn(&Item) -> i64; 3] = [|item| item.available, |item| item.held, |item| item.sold];
    counts.map(|count| number(items.iter().map(count).sum::<i64>()))
}
