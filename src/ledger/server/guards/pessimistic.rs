//! Locks the sales' rows, and then reads, decides and writes. Rivals wait for the lock.

use super::Decided;
use crate::{
    domain::{Needs, decide},
    ledger::{
        Batch,
        fault::Result,
        mysql::{Connection, Lock},
        server::Core,
        write_plan::WritePlan,
    },
};

pub(super) async fn run(
    core: &Core,
    db: &mut Connection,
    batches: &[&Batch],
) -> Result<Vec<Option<Decided>>> {
    let is_alone = batches.len() == 1;
    let needs: Vec<_> = batches.iter().map(|batch| Needs::of(batch.commands.iter())).collect();
    let wanted: Vec<_> = batches.iter().map(|batch| &batch.sale).zip(&needs).collect();
    db.begin_write();
    let loaded =
        core.load(db, if is_alone { Lock::Wait } else { Lock::SkipLocked }, &wanted).await?;

    let mut decisions = Vec::new();
    for (batch, before) in batches.iter().zip(&loaded) {
        // Among several sales, one with no row may only have been locked.
        let is_known = is_alone || before.row.is_some();
        decisions.push(is_known.then(|| decide(before.facts.clone(), &batch.commands)));
    }
    let mut plans = Vec::new();
    for ((batch, before), decision) in batches.iter().zip(&loaded).zip(&decisions) {
        if let Some(decision) = decision {
            plans.extend(WritePlan::of(&batch.sale, before, decision)?);
        }
    }
    db.raise_versions(&plans);
    db.store(&plans).await?;
    let decided = loaded.iter().zip(decisions);
    Ok(decided.map(|(before, decision)| Some(Decided::after(before, decision?))).collect())
}
