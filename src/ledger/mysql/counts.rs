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
    Decision { facts, changes, .. }: &Decision,
    condition: impl Fn(&Sku, CountChange) -> String,
) -> Vec<(Step, usize)> {
    let Some((old, new)) = before.sale.as_ref().zip(facts.sale.as_ref()) else { return Vec::new() };
    let mut alike = HashMap::<_, Vec<_>>::default();
    for sku in &changes.skus {
        let (old, new) = (&old.items[sku], &new.items[sku]);
        let change = CountChange { held: new.held - old.held, sold: new.sold - old.sold };
        alike.entry((change, condition(sku, change))).or_default().push(Text(sku.as_str()));
    }
    let mut steps = Vec::new();
    for ((CountChange { held, sold }, condition), skus) in alike {
        let update = format!(
            "UPDATE stockgate_items SET held = held + {held}, sold = sold + {sold}
             WHERE {condition} AND sale = {key} AND sku IN ("
        );
        steps.push((script.add_list(update, &skus, ")"), skus.len()));
    }
    steps
}
