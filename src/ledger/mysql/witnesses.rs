//! The rows in which running nodes list themselves. `server::rewind` says what they are for.

use jiff::Timestamp;
use uuid::Uuid;

use super::{
    Connection,
    identity::{CheckedServer, ServerRun},
};
use crate::{
    domain::SaleId,
    ledger::{
        fault::Result,
        loaded::SaleRow,
        tables::{Row, Sql, rewind::rewind_all},
    },
};

pub(super) const WITNESSES: &str = "stockgate_witnesses w LEFT JOIN stockgate_beats b USING (node)";

/// A node that is listed in the ledger.
#[derive(Clone, PartialEq, Eq)]
pub struct Witness {
    pub node: Uuid,
    pub beat: i64,
    /// The beat in `stockgate_beats`. It differs while a dump has replaced that table and not yet this one.
    pub first_beat: Option<i64>,
    pub seen_at: Timestamp,
    /// Set from the start of a roll call until this node answers.
    pub asked_at: Option<Timestamp>,
    /// The node that asked has seen the ledger go back in time.
    pub is_after_loss: bool,
}

impl Witness {
    pub fn is_asked(&self) -> bool {
        self.asked_at.is_some()
    }
}

/// What the ledger says about its nodes and its server.
pub struct NodeList {
    pub now: Timestamp,
    pub server: ServerRun,
    pub checked: Vec<CheckedServer>,
    pub witnesses: Vec<Witness>,
    /// How many times any node has listed itself.
    pub listings: i64,
}

impl Connection {
    pub async fn node_list(&mut self) -> Result<NodeList> {
        let (server, now) = self.server_run().await?;
        let select = format!(
            "SELECT HEX(node), w.beat, b.beat, seen_at, asked_at, is_after_loss
             FROM {WITNESSES} ORDER BY node"
        );
        let witness = |row: &mut Row<'_>| {
            let (node, beat, first_beat) = (row.text()?, row.int()?, row.optional_int()?);
            Ok(Witness {
                node,
                beat,
                first_beat,
                seen_at: row.time()?,
                asked_at: row.optional_time()?,
                is_after_loss: row.int()? != 0,
            })
        };
        let witnesses = self.all(&select, &[], witness).await?;
        let checked = self.checked_servers().await?;
        let listings =
            self.one("SELECT total FROM stockgate_listings", &[], |row| row.int()).await?;
        Ok(NodeList { now, server, checked, witnesses, listings })
    }

    /// Makes the open write wait for other nodes' steps of a roll call, or conflict with them.
    /// A cluster sees a conflict only in a row that has changed, hence the two steps.
    pub fn lock_node_list(&mut self) {
        self.script.add("UPDATE stockgate_listings SET total = total + 1");
        self.script.add("UPDATE stockgate_listings SET total = total - 1");
    }

    pub fn ask_every_witness(&mut self, is_after_loss: bool) {
        self.script.add(format!(
            "UPDATE stockgate_witnesses SET asked_at = COALESCE(asked_at, UTC_TIMESTAMP(6)),
             is_after_loss = is_after_loss OR {is_after_loss}"
        ));
    }

    pub fn answer_roll_call(&mut self, node: Uuid) {
        let update = "UPDATE stockgate_witnesses SET asked_at = NULL, is_after_loss = FALSE";
        self.script.add(format!("{update} {}", of(node)));
    }

    pub fn list_witness(&mut self, node: Uuid) {
        let node = format!("x'{}'", node.simple());
        self.script.add("UPDATE stockgate_listings SET total = total + 1");
        self.script.add(format!("REPLACE INTO stockgate_beats VALUES ({node}, 0)"));
        self.script.add(format!(
            "INSERT INTO stockgate_witnesses VALUES ({node}, 0, UTC_TIMESTAMP(6), NULL, FALSE)"
        ));
    }

    /// Makes the open write fail as a conflict if the node is no longer listed.
    pub fn add_beat(&mut self, node: Uuid, beat: i64) {
        let own = of(node);
        self.script.must_match(2, |script| {
            script.add(format!(
                "UPDATE stockgate_witnesses SET beat = {beat}, seen_at = UTC_TIMESTAMP(6) {own}"
            ));
            script.add(format!("UPDATE stockgate_beats SET beat = {beat} {own}"));
        });
    }

    /// Makes the open write fail as a conflict if the witness has changed since it was read.
    pub fn remove_witness(&mut self, witness: &Witness) {
        let (own, beat, is_asked) = (of(witness.node), witness.beat, witness.is_asked());
        self.script.must_match(1, |script| {
            script.add(format!(
                "DELETE FROM stockgate_witnesses {own} AND beat = {beat} AND (asked_at IS NOT NULL) = {is_asked}"
            ));
        });
        self.script.add(format!("DELETE FROM stockgate_beats {own}"));
    }

    /// Returns the sales that the open write stops.
    pub async fn rewind_every_sale(
        &mut self,
        intact_at: Timestamp,
    ) -> Result<Vec<(SaleId, SaleRow)>> {
        self.script
            .add("UPDATE stockgate_sales SET row_version = row_version + 1 WHERE id IS NOT NULL");
        rewind_all(self, intact_at).await
    }
}

fn of(node: Uuid) -> String {
    format!("WHERE node = x'{}'", node.simple())
}
