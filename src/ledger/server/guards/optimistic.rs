//! Reads and decides with no lock, and then writes only if the sale's version is still the same.

use super::{Decided, decide_from_snapshot};
use crate::{
    domain::{Decision, SaleId},
    ledger::{
        Batch, fault::Result, loaded::Loaded, mysql::Connection, server::Core,
        write_plan::WritePlan,
    },
};

pub(super) async fn run(core: &Core, db: &mut Connection, batch: &Batch) -> Result<Decided> {
    let (before, decision) = decide_from_snapshot(core, db, batch).await?;
    write_if_unchanged(db, &batch.sale, &before, decision).await
}

pub(super) async fn write_if_unchanged(
    db: &mut Connection,
    sale: &SaleId,
    before: &Loaded,
    decision: Decision,
) -> Result<Decided> {
    if let Some(plan) = WritePlan::of(sale, before, &decision)? {
        db.begin_write_after_snapshot();
        if let Some(row) = before.row {
            db.raise_version_if_unchanged(row, plan.last_seq).await?;
        }
        db.store(&[plan]).await?;
    }
    Ok(Decided::after(before, decision))
}
