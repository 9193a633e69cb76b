//! The ways to raise the version on a sale's row. Every write does that first, and so holds the row's
//! lock until it commits.

use super::{Connection, literals::append};
use crate::{
    domain::{Sale, SaleId},
    ledger::{
        fault::Result,
        loaded::SaleRow,
        tables::{Sql, Value, columns::pause_number},
        write_plan::WritePlan,
    },
};

const RAISE: &str =
    "UPDATE stockgate_sales FORCE INDEX (PRIMARY) SET row_version = row_version + 1";

impl Connection {
    /// For sales whose rows are locked already.
    pub fn raise_versions(&mut self, plans: &[WritePlan<'_>]) {
        let (mut update, mut keys) = (format!("{RAISE}, last_seq = CASE sale"), Vec::new());
        for plan in plans {
            if let Some(SaleRow { key, .. }) = plan.stored {
                append(&mut update, format_args!(" WHEN {key} THEN {}", plan.last_seq));
                keys.push(key.into());
            }
        }
        self.script.add_in(&(update + " END WHERE sale"), &keys, "");
    }

    /// Fails as a conflict if anyone has written the sale since `row` was read.
    pub async fn raise_version_if_unchanged(&mut self, row: SaleRow, last_seq: i64) -> Result<()> {
        let SaleRow { key, version } = row;
        let update = format!(
            "{RAISE}, last_seq = {last_seq} WHERE sale = {key} AND row_version = {version}"
        );
        self.script.must_match(1, |script| script.add(update));
        self.flush().await.map(drop)
    }

    /// Reserves `seq`s for the plan's events, and changes its items' counts. Fails as a conflict if the
    /// terms, the pause or the rewinds are no longer those of `sale`, or if too few units are available.
    /// Returns the row's new version, and the `seq` before the reserved ones.
    pub async fn raise_version_if_same_terms(
        &mut self,
        key: i64,
        sale: &Sale,
        plan: &WritePlan<'_>,
    ) -> Result<(i64, i64)> {
        let (events, revision, paused) =
            (plan.last_seq - sale.last_seq, sale.revision.0, pause_number(sale.pause));
        let update = format!(
            "{RAISE}, last_seq = last_seq + {events}
             WHERE sale = {key} AND id IS NOT NULL AND revision = {revision} AND paused = {paused}
             AND NOT rewound AND COALESCE(seq_jumps, '') = '{}'",
            sale.jumps
        );
        self.script.must_match(1, |script| script.add(update));
        self.update_counts(&[(key, plan)]);
        let select = format!(
            "SELECT row_version, last_seq - {events} FROM stockgate_sales WHERE sale = {key}"
        );
        self.one(&select, &[], |row| Ok((row.int()?, row.int()?))).await
    }

    /// Commits a write that changes nothing else.
    pub async fn raise_version_alone(&mut self, sale: &SaleId) -> Result<()> {
        let id = Value::from(sale);
        let update =
            format!("UPDATE stockgate_sales SET row_version = row_version + 1 WHERE id = {id}");
        self.write_alone(update).await.map(drop)
    }
}
