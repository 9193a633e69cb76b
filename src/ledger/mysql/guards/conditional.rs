//! Read and decide with no lock, then write differences that carry their own conditions: the
//! terms are the same, enough is available, and these orders and buyers are untouched. What
//! other nodes have sold meanwhile is no conflict.

use super::{Draft, optimistic};
use crate::{
    domain::{Decision, Needs, Refusal, decide},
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
        sale.revision.0, sale.paused
    ));
    script.require(raised, 1);
    for (change, skus) in counts::changes(&before.facts, &decision) {
        let CountChange { held, sold, needs_available } = change;
        let enough = format_args!(
            "stock - held - sold >= {needs_available} AND held + {held} >= 0 AND sold + {sold} >= 0"
        );
        let counted = change.apply(&mut script, key, &skus, enough);
        script.require(counted, skus.len());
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
    let ran_out = |answer| matches!(answer, &Err(Refusal::SoldOut { .. } | Refusal::PaidTooLate));
    // An edit rests on them too. All nodes expire the same holds, and the version says so soonest.
    let is_exact = needs.every_item || needs.due_holds || decision.answers.iter().any(ran_out);
    !is_exact && !decision.changes.is_empty()
}
