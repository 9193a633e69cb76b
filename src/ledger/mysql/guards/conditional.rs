//! Read and decide with no lock, then write differences that carry their own conditions: the
//! terms are the same, enough is available, and these orders and buyers are untouched. What
//! other nodes have sold meanwhile is no conflict.

use foldhash::HashMap;

use super::{Draft, optimistic};
use crate::{
    domain::{Decision, Event, Facts, Needs, Outcome, Refusal, Sku, Units, decide},
    ledger::{
        Batch,
        mysql::{
            counts::{self, CountChange},
            fault::Result,
            link::Link,
            load,
            roll::Rolls,
            rows::SaleRow,
            save::Writes,
            save_orders,
            script::Script,
            transaction,
        },
        pauses,
    },
};

pub(super) async fn draft(link: &mut Link, rolls: &Rolls, batch: &Batch) -> Result<Draft> {
    let needs = Needs::of(batch.commands.iter());
    let before = load::from_snapshot(link, rolls, &batch.sale, &needs).await?;
    let mut decision = decide(before.facts.clone(), &batch.commands);
    let stored = before.row.zip(before.facts.sale.as_ref());
    let Some((SaleRow { key, .. }, sale)) = stored.filter(|_| bears_other_sales(&needs, &decision))
    else {
        return optimistic::write_if_unchanged(link, &batch.sale, before, decision).await;
    };

    let (mut script, events) =
        (transaction::begin_write_after_snapshot(), decision.changes.events.len());
    let raised = script.add(format_args!(
        "UPDATE stockgate_sales SET version = version + 1, last_seq = last_seq + {events}
         WHERE sale = {key} AND id IS NOT NULL AND revision = {} AND paused = {}",
        sale.revision.0,
        pauses::to_number(sale.pause)
    ));
    script.require(raised, 1);
    let needed = most_taken(&before.facts, &decision);
    let enough = |sku: &Sku, CountChange { held, sold }| {
        let needed = needed.get(sku).copied().unwrap_or_default();
        format!("stock - held - sold >= {needed} AND held + {held} >= 0 AND sold + {sold} >= 0")
    };
    for (counted, items) in counts::add(&mut script, key, &before.facts, &decision, enough) {
        script.require(counted, items);
    }
    let numbers = script.add(format_args!(
        "SELECT version, last_seq - {events} FROM stockgate_sales WHERE sale = {key}"
    ));
    let mut numbers = link.run(script).await?.row(numbers)?;
    let (row, last_seq) = (SaleRow { key, version: numbers.value()? }, numbers.value()?);

    if last_seq != sale.last_seq {
        // The same decision, numbered after the other nodes' events.
        let mut facts = before.facts.clone();
        facts.sale.iter_mut().for_each(|sale| sale.last_seq = last_seq);
        decision = decide(facts, &batch.commands);
    }
    let mut script = Script::default();
    save_orders::add(&mut script, row, &before, &decision);
    Ok(Draft { before, decision, writes: Some(Writes { row, script }) })
}

/// Whether the decision has something to store that stays right whatever else has been sold.
fn bears_other_sales(needs: &Needs, decision: &Decision) -> bool {
    // These rest on the exact counts: a unit given back elsewhere would have turned them to yes.
    // So may any ticket, and a queue's workers take turns, so they have no rivals to bear.
    let needs_counts = |answer| {
        matches!(
            answer,
            &(Err(Refusal::SoldOut { .. } | Refusal::PaidTooLate) | Ok(Outcome::Redeemed(_)))
        )
    };
    // An edit rests on them too. All nodes expire the same holds, and the version says so soonest.
    let is_exact = needs.every_item || needs.due_holds || decision.answers.iter().any(needs_counts);
    !is_exact && !decision.changes.is_empty()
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
