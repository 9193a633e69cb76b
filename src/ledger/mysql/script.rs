//! Statements that go to the server together. A long list is split over several statements, and an
//! empty list adds none.

use std::ops::Range;

use super::literals::{append, append_list};
use crate::ledger::{
    fault::{Fault, FaultKind, Result},
    tables::{Rows, Value},
};

/// Below the 1,000 at which MariaDB turns an `IN` list into a temporary table.
const LIST_ENTRIES: usize = 512;
/// A packet ends with the first statement that takes it past this, and an INSERT with the first row.
const PACKET_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Script {
    statements: Vec<String>,
    /// Some of the statements, and how many rows they must match together.
    conditions: Vec<(Range<usize>, usize)>,
    /// The statement that must give no row.
    pub fence: Option<usize>,
}

impl Script {
    pub fn add(&mut self, statement: impl Into<String>) {
        self.statements.push(statement.into());
    }

    /// Adds `{head} IN (…) {tail}`.
    pub fn add_in(&mut self, head: &str, list: &[Value<'_>], tail: &str) {
        for values in list.chunks(LIST_ENTRIES) {
            let mut text = format!("{head} IN ");
            append_list(&mut text, values);
            self.add(text + " " + tail);
        }
    }

    /// Adds `{head} (…)`, with a condition for the rows that have one of these sales' keys and
    /// values. `columns` names the two, and the values of one sale are neighbours in `list`.
    pub fn add_by_sale<'a>(
        &mut self,
        head: &str,
        columns: [&str; 2],
        list: impl Iterator<Item = (i64, Value<'a>)>,
    ) {
        let [sale, column] = columns;
        for entries in list.collect::<Vec<_>>().chunks(LIST_ENTRIES) {
            let mut text = format!("{head} (");
            for (at, of_sale) in entries.chunk_by(|one, next| one.0 == next.0).enumerate() {
                let (or, key) = (if at == 0 { "" } else { " OR " }, of_sale[0].0);
                append(&mut text, format_args!("{or}{sale} = {key} AND {column} IN "));
                append_list(&mut text, of_sale.iter().map(|(_, value)| value));
            }
            self.add(text + ")");
        }
    }

    /// Adds `{head} VALUES (…),(…) {tail}`.
    pub fn add_insert<'a>(&mut self, head: &str, mut rows: impl Rows<'a>, tail: &str) {
        while let Some(first) = rows.next() {
            let (mut text, mut more) =
                (format!("{head} VALUES "), rows.by_ref().take(LIST_ENTRIES - 1));
            append_list(&mut text, first);
            while text.len() < PACKET_BYTES
                && let Some(row) = more.next()
            {
                text.push(',');
                append_list(&mut text, row);
            }
            self.add(text + " " + tail);
        }
    }

    /// The script fails as a conflict unless the statements that `add` adds match just so many rows.
    pub fn must_match(&mut self, rows: usize, add: impl FnOnce(&mut Self)) {
        let first = self.statements.len();
        add(self);
        self.conditions.push((first..self.statements.len(), rows));
    }

    pub fn add_fence(&mut self, query: String) {
        self.fence = Some(self.statements.len());
        self.add(query);
    }

    pub fn has_conditions(&self) -> bool {
        !self.conditions.is_empty() || self.fence.is_some()
    }

    /// `matched` has each statement's count of rows.
    pub fn check_conditions(&self, matched: &[u64]) -> Result<()> {
        let holds = |(statements, rows): &(Range<usize>, usize)| {
            matched[statements.clone()].iter().sum::<u64>() == *rows as u64
        };
        let changed = || Fault::new(FaultKind::RowsChanged, "rows were not as they had been read");
        self.conditions.iter().all(holds).then_some(()).ok_or_else(changed)
    }

    pub fn packets(&self, each_alone: bool) -> Vec<String> {
        let mut packets = Vec::<String>::new();
        for statement in &self.statements {
            match packets.last_mut() {
                Some(packet) if !each_alone && packet.len() < PACKET_BYTES => {
                    packet.extend([";", statement]);
                }
                _ => packets.push(statement.clone()),
            }
        }
        packets
    }
}
