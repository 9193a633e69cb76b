//! Read and decide with no lock, then write only if the sale's version is still the same.

use super::Draft;
use crate::{
    domain::{Decision, Needs, SaleId, decide},
    ledger::{
        Batch,
        mysql::{
            fault::Result,
            link::Link,
            load::{self, Reading},
            roll::Rolls,
            save, transaction,
        },
    },
};

pub(super) async fn draft(link: &mut Link, rolls: &Rolls, batch: &Batch) -> Result<Draft> {
    let before =
        load::from_snapshot(link, rolls, &batch.sale, &Needs::of(batch.commands.iter())).await?;
    let decision = decide(before.facts.clone(), &batch.commands);
    write_if_unchanged(link, &batch.sale, before, decision).await
}

pub(super) async fn write_if_unchanged(
    link: &mut Link,
    sale: &SaleId,
    before: Reading,
    decision: Decision,
) -> Result<Draft> {
    if decision.changes.is_empty() {
        return Ok(Draft { before, decision, writes: None });
    }
    let mut script = transaction::begin_write_after_snapshot();
    if let Some(row) = before.row {
        let update = save::sale_row(row, &decision);
        let raised = script.add(format_args!("{update} AND version = {}", row.version));
        script.require(raised, 1);
        link.run(std::mem::take(&mut script)).await?;
    }
    let writes = save::whole(link, script, sale, &before, &decision).await?;
    Ok(Draft { before, decision, writes })
}
