//! What a decision does to its items' counts, as differences.

use std::fmt::Display;

use foldhash::HashMap;

use super::{
    literals::Text,
    script::{Script, Step},
};
use crate::domain::{Decision, Event, Facts, Sku, Units};

#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct CountChange {
    pub held: Units,
    pub sold: Units,
    /// The most that the batch has taken at any point, beyond what it has given back by then.
    pub needs_available: Units,
}

/// Items that change alike share a statement, so a wide catalogue takes few.
pub(super) fn changes<'a>(
    before: &Facts,
    Decision { facts, changes, .. }: &'a Decision,
) -> HashMap<CountChange, Vec<&'a Sku>> {
    let (mut has_units, mut taken) = (HashMap::default(), HashMap::<_, (Units, Units)>::default());
    for Event { order, .. } in &changes.events {
        let has = order.status.has_units();
        let stored = || before.orders.get(&order.id).is_some_and(|old| old.status.has_units());
        if has_units.insert(order.number, has).unwrap_or_else(stored) != has {
            for (sku, units) in order.lines.iter() {
                let (so_far, most) = taken.entry(sku).or_default();
                *so_far = if has { *so_far + units } else { *so_far - units };
                *most = (*most).max(*so_far);
            }
        }
    }

    let mut alike = HashMap::<_, Vec<_>>::default();
    let Some((old, new)) = before.sale.as_ref().zip(facts.sale.as_ref()) else { return alike };
    for sku in &changes.skus {
        let (old, new) = (&old.items[sku], &new.items[sku]);
        let needs_available = taken.get(sku).map_or(Units::ZERO, |&(_, most)| most);
        let (held, sold) = (new.held - old.held, new.sold - old.sold);
        alike.entry(CountChange { held, sold, needs_available }).or_default().push(sku);
    }
    alike
}

impl CountChange {
    pub fn apply(
        &self,
        script: &mut Script,
        key: i64,
        skus: &[&Sku],
        condition: impl Display,
    ) -> Step {
        let Self { held, sold, .. } = self;
        script.add_list(
            format_args!(
                "UPDATE stockgate_items SET held = held + {held}, sold = sold + {sold}
                 WHERE {condition} AND sale = {key} AND sku IN ("
            ),
            skus.iter().map(|sku| Text(sku.as_str())),
            ")",
        )
    }
}
