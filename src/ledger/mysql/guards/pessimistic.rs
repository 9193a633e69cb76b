//! Lock the sale's row, then read, decide and write. Rivals wait their turn.

use super::Draft;
use crate::{
    domain::{Needs, decide},
    ledger::{
        Batch,
        mysql::{fault::Result, link::Link, load, roll::Rolls, save, script::Script},
    },
};

pub(super) async fn draft(link: &mut Link, rolls: &Rolls, batch: &Batch) -> Result<Draft> {
    let before =
        load::under_lock(link, rolls, &batch.sale, &Needs::of(batch.commands.iter())).await?;
    let decision = decide(before.facts.clone(), &batch.commands);
    if decision.changes.is_empty() {
        return Ok(Draft { before, decision, writes: None });
    }
    let script = Script::of(before.row.map(|row| save::sale_row(row, &decision)));
    let writes = save::whole(link, script, &batch.sale, &before, &decision).await?;
    Ok(Draft { before, decision, writes })
}
