//! Sales, laid out for people.

use jiff::tz::TimeZone;

use super::{changes::TotalChange, times};
use crate::{
    cli::format::{counted, number, printable, table},
    client::{Item, Sale},
    domain::{Offer, Rules, Terms, Units},
};

/// More rows would push the terms off the screen. `--json` has all items.
const ITEMS_SHOWN: usize = 200;
const NOTHING: &str = "-";

pub(super) fn summary(sale: &Sale) -> String {
    let ([available, held, sold], id, state) = (totals(sale), &sale.id, state(sale));
    if sale.closed_at.is_none() {
        return format!("{id} is {state}: {available} available, {held} held, {sold} sold");
    }
    let unsold = number(sale.total(|item| item.unsold.unwrap_or(0)));
    format!("{id} is closed: {sold} sold, and {unsold} were unsold at the close")
}

pub(super) fn sale(sale: &Sale, zone: &TimeZone) -> String {
    let row = |item: &Item| {
        let counts = match item.unsold {
            Some(unsold) => vec![item.sold, unsold],
            None => vec![item.available, item.held, item.sold],
        };
        offer_cells(&item.sku, &item.offer())
            .into_iter()
            .chain(counts.into_iter().map(number))
            .collect()
    };
    let counts: &[_] =
        if sale.closed_at.is_some() { &["Sold", "Unsold"] } else { &["Available", "Held", "Sold"] };
    let items = items(counts, sale.items.iter().map(row));
    let closed =
        sale.closed_at.map(|time| format!("\n{}", term("closed", &times::moment(time, zone))));
    let rules = rules(&sale.rules(), zone) + &closed.unwrap_or_default();
    format!("{items}\n\n{}\n{rules}", summary(sale))
}

pub(super) fn preview(
    name: &str,
    terms: &Terms,
    changes: &[TotalChange<'_>],
    zone: &TimeZone,
) -> String {
    let items =
        items(&[], terms.offers.iter().map(|(sku, offer)| offer_cells(sku.as_str(), offer).into()));
    let changes = if changes.is_empty() { String::new() } else { self::changes(changes) + "\n\n" };
    let units = counted(terms.offers.values().map(|offer| offer.stock.0).sum::<i64>(), "unit");
    let rules = rules(&terms.rules, zone);
    format!("{items}\n\n{changes}{name} would have {units} in total; nothing was changed\n{rules}")
}

pub(super) fn changes(changes: &[TotalChange<'_>]) -> String {
    let row = |change: &TotalChange<'_>| {
        let left = match change.left().0 {
            left @ 0.. => number(left),
            left => format!("{} short", number(-left)),
        };
        let (old, new) = (units_or(change.old, NOTHING), units_or(change.new, "removed"));
        vec![change.sku.to_string(), old, new, number(change.committed.0), left]
    };
    let numbers = ["Old total", "New total", "Held or sold", "Left to sell"];
    first_rows(&["Changed SKU"], &numbers, changes.iter().map(row), "other change")
}

pub(super) fn sales(sales: &[Sale], zone: &TimeZone) -> String {
    if sales.is_empty() {
        return "there are no sales; make one with: stockgate sale put".into();
    }
    let row = |sale: &Sale| {
        let Rules { starts_at, ends_at, .. } = sale.rules();
        let [starts, ends] = [starts_at, ends_at]
            .map(|time| time.map_or(NOTHING.into(), |time| times::moment(time, zone)));
        [sale.id.clone(), state(sale).into(), starts, ends]
            .into_iter()
            .chain(totals(sale))
            .collect()
    };
    table(
        &["Sale", "State", "Starts", "Ends"],
        &["Available", "Held", "Sold"],
        sales.iter().map(row),
    )
}

fn state(sale: &Sale) -> &str {
    match sale {
        Sale { closed_at: Some(_), .. } => "closed",
        Sale { rewound: true, .. } => "rewound",
        Sale { state, .. } => state,
    }
}

fn rules(rules: &Rules, zone: &TimeZone) -> String {
    let moment = |time| times::moment(time, zone);
    let rules = [
        ("starts", rules.starts_at.map(moment), "at once"),
        ("ends", rules.ends_at.map(moment), "never"),
        (
            "limit",
            rules.limit_per_buyer.map(|limit| counted(limit.0, "unit") + " for each buyer"),
            "none",
        ),
        ("hold", rules.hold.map(times::length), "none: an order is final at once"),
        ("cooldown", rules.cooldown.map(times::length), "none"),
    ];
    rules.map(|(name, value, unset)| term(name, value.as_deref().unwrap_or(unset))).join("\n")
}

fn term(name: &str, value: &str) -> String {
    format!("  {name:<9} {value}")
}

fn items(counts: &[&str], rows: impl ExactSizeIterator<Item = Vec<String>>) -> String {
    let hint = if rows.len() > ITEMS_SHOWN { ", which --json lists" } else { "" };
    first_rows(&["SKU", "Name"], &[&["Limit", "Stock"], counts].concat(), rows, "other item") + hint
}

fn first_rows(
    texts: &[&str],
    numbers: &[&str],
    rows: impl ExactSizeIterator<Item = Vec<String>>,
    other: &str,
) -> String {
    let more = rows.len().saturating_sub(ITEMS_SHOWN);
    let shown = table(texts, numbers, rows.take(ITEMS_SHOWN));
    if more == 0 { shown } else { format!("{shown}\nand {}", counted(more, other)) }
}

fn offer_cells(sku: &str, offer: &Offer) -> [String; 4] {
    let name = offer.name.as_deref().map_or(NOTHING.into(), printable);
    [sku.into(), name, units_or(offer.limit_per_buyer, NOTHING), number(offer.stock.0)]
}

fn units_or(units: Option<Units>, none: &str) -> String {
    units.map_or(none.into(), |units| number(units.0))
}

fn totals(sale: &Sale) -> [String; 3] {
    let counts: [fn(&Item) -> i64; 3] = [|item| item.available, |item| item.held, |item| item.sold];
    counts.map(|count| number(sale.total(count)))
}
