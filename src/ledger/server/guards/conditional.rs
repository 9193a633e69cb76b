//! Reads and decides with no lock, and then writes differences that carry their own conditions: the
//! terms are the same, enough is available, and these orders and buyers are untouched. What other
//! nodes have sold meanwhile is no conflict.

use foldhash::HashMap;

use super::{Decided, decide_from_snapshot, optimistic};
use crate::{
    domain::{Command, Decision, Event, Facts, Refusal, Sale, Sku, Units, decide},
    ledger::{
        Batch, fault::Result, loaded::SaleRow, mysql::Connection, server::Core,
        write_plan::WritePlan,
    },
};

pub(super) async fn run(core: &Core, db: &mut Connection, batch: &Batch) -> Result<Decided> {
    let (before, mut decision) = decide_from_snapshot(core, db, batch).await?;
    let stored = before
        .row
        .zip(before.facts.sale.as_ref())
        .filter(|(_, sale)| has_plain_numbers(sale) && !needs_exact_counts(batch, &decision));
    let (Some((SaleRow { key, .. }, sale)), false) = (stored, decision.changes.is_empty()) else {
        return optimistic::write_if_unchanged(db, &batch.sale, &before, decision).await;
    };

    let mut plan = WritePlan::of(&batch.sale, &before, &decision)?.expect("it has changes");
    let needed = most_taken(&before.facts, &decision);
    for (sku, change) in &mut plan.counts {
        change.if_available = Some(needed.get(sku).copied().unwrap_or_default());
    }
    db.begin_write_after_snapshot();
    let (version, last_seq) = db.raise_version_if_same_terms(key, sale, &plan).await?;

    if last_seq != sale.last_seq {
        // This gives the same decision, numbered after the other nodes' events.
        let mut facts = before.facts.clone();
        facts.sale.iter_mut().for_each(|sale| sale.last_seq = last_seq);
        decision = decide(facts, &batch.commands);
        plan = WritePlan::of(&batch.sale, &before, &decision)?.expect("it has changes");
    }
    db.store(&[WritePlan { version, counts: Vec::new(), ..plan }]).await?;
    Ok(Decided { decision, row: Some(SaleRow { key, version }) })
}

/// Whether events can be numbered by adding to `last_seq`, and no order is being restored.
fn has_plain_numbers(sale: &Sale) -> bool {
    !sale.is_rewound && sale.next_seq() == sale.last_seq + 1
}

/// Whether the decision could be wrong if another node has sold or freed any unit meanwhile.
fn needs_exact_counts(batch: &Batch, decision: &Decision) -> bool {
    // An edit rests on the counts, and any ticket may. All nodes expire the same holds, and the
    // version shows that soonest.
    let is_exact = |command: &Command| {
        command.is_an_edit() || matches!(command, Command::ExpireHolds | Command::Redeem { .. })
    };
    // A unit that was given back elsewhere would have turned these answers to yes.
    let is_no_for_stock =
        |answer| matches!(answer, &Err(Refusal::SoldOut { .. } | Refusal::PaidTooLate));
    batch.commands.iter().any(is_exact) || decision.answers.iter().any(is_no_for_stock)
}

/// The most of each item that the batch has taken at any point, beyond what it has given back by then.
fn most_taken<'a>(before: &Facts, decision: &'a Decision) -> HashMap<&'a Sku, Units> {
    let (mut has_units, mut taken) = (HashMap::default(), HashMap::<_, (Units, Units)>::default());
    for Event { order, .. } in &decision.changes.events {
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
    taken.into_iter().map(|(sku, (_, most))| (sku, most)).collect()
}
