//! What a decision does to its items' counts, as differences.

use foldhash::HashMap;

use super::{
    literals::Text,
    script::{Script, Step},
};
use crate::domain::{Decision, Facts, Sku, Units};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CountChange {
    pub held: Units,
    pub sold: Units,
}

/// Updates each item where its `condition` holds. Gives each step, with how many items it is for.
///
/// Items that change alike share a statement, so a wide catalogue takes few.
pub(super) fn add(
    script: &mut Script,
    key: i64,
    before: &Facts,
    decision: &Decision,
    condition: impl Fn(&Sku, CountChange) -> String,
) -> Vec<(Step, usize)> {
    let mut alike = HashMap::<_, Vec<_>>::default();
    for (sku, change) in changes(before, decision) {
        alike.entry((change, condition(sku, change))).or_default().push(Text(sku.as_str()));
    }
    let mut steps = Vec::new();
    for ((change, condition), skus) in alike {
        let update = format!("{} {condition} AND sale = {key} AND sku IN (", update(change));
        steps.push((script.add_list(update, &skus, ")"), skus.len()));
    }
    steps
}

/// The same for several sales, whose rows are locked.
pub(super) fn add_across<'a>(
    script: &mut Script,
    sales: impl Iterator<Item = (i64, &'a Facts, &'a Decision)>,
) {
    let mut alike = HashMap::<_, Vec<_>>::default();
    for (key, before, decision) in sales {
        for (sku, change) in changes(before, decision) {
            let item = format!("sale = {key} AND sku = {}", Text(sku.as_str()));
            alike.entry(change).or_default().push(item);
        }
    }
    for (change, items) in alike {
        script.add_any_of(update(change), items, "");
    }
}

fn changes<'a>(
    before: &'a Facts,
    Decision { facts, changes, .. }: &'a Decision,
) -> impl Iterator<Item = (&'a Sku, CountChange)> {
    changes.skus.iter().filter_map(|sku| {
        let (old, new) = (&before.sale.as_ref()?.items[sku], &facts.sale.as_ref()?.items[sku]);
        Some((sku, CountChange { held: new.held - old.held, sold: new.sold - old.sold }))
    })
}

fn update(CountChange { held, sold }: CountChange) -> String {
    format!(
        "UPDATE stockgate_items FORCE INDEX (PRIMARY)
         SET held = held + {held}, sold = sold + {sold} WHERE "
    )
}
