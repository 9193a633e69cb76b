//! Statements that go to the server together, and their replies.

use std::{
    fmt::{Display, Write},
    ops::Range,
};

use super::{
    fault::{Fault, Result},
    rows::Cells,
};

/// Below the 1,000 at which MariaDB turns an `IN` list into a temporary table.
const LIST_ENTRIES: usize = 512;
/// A packet ends with the first statement, or entry of a list, that takes it past this.
const PACKET_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Script {
    packets: Vec<String>,
    /// Of each statement: its packet, and its offset there.
    starts: Vec<(usize, usize)>,
    conditions: Vec<(Step, usize)>,
    /// The head of the last statement and its number of rows, if more rows may join it.
    open_insert: Option<(&'static str, usize)>,
}

/// The statements that one call added.
pub(super) struct Step(Range<usize>);

impl Script {
    pub fn of(statements: impl IntoIterator<Item = impl Display>) -> Self {
        let mut script = Self::default();
        for statement in statements {
            script.add(statement);
        }
        script
    }

    pub fn add(&mut self, statement: impl Display) -> Step {
        append(self.next_statement(), statement);
        Step(self.starts.len() - 1..self.starts.len())
    }

    /// `head`, the entries with commas between, and `tail`: as many times as it takes, or not at all.
    pub fn add_list(
        &mut self,
        head: impl Display,
        entries: impl IntoIterator<Item = impl Display>,
        tail: impl Display,
    ) -> Step {
        self.add_joined(head, entries, ",", tail)
    }

    /// A list of conditions, of which any may hold.
    pub fn add_any_of(
        &mut self,
        head: impl Display,
        conditions: impl IntoIterator<Item = impl Display>,
        tail: impl Display,
    ) -> Step {
        self.add_joined(head, conditions, " OR ", tail)
    }

    /// They join the last statement if that has the same head, as another sale's may.
    pub fn add_rows(&mut self, head: &'static str, rows: impl IntoIterator<Item = impl Display>) {
        for row in rows {
            match (&mut self.open_insert, self.packets.last_mut()) {
                (Some((open, count)), Some(packet))
                    if *open == head && *count < LIST_ENTRIES && packet.len() < PACKET_BYTES =>
                {
                    append(packet, format_args!(",{row}"));
                    *count += 1;
                }
                _ => {
                    self.add(format_args!("{head}{row}"));
                    self.open_insert = Some((head, 1));
                }
            }
        }
    }

    fn add_joined(
        &mut self,
        head: impl Display,
        entries: impl IntoIterator<Item = impl Display>,
        between: &str,
        tail: impl Display,
    ) -> Step {
        let (first, mut entries) = (self.starts.len(), entries.into_iter());
        while let Some(entry) = entries.next() {
            let packet = self.next_statement();
            append(packet, format_args!("{head}{entry}"));
            for _ in 1..LIST_ENTRIES {
                let has_room = packet.len() < PACKET_BYTES;
                let Some(entry) = has_room.then(|| entries.next()).flatten() else { break };
                append(packet, format_args!("{between}{entry}"));
            }
            append(packet, &tail);
        }
        Step(first..self.starts.len())
    }

    /// Running the script is a conflict unless this step matches just so many rows.
    pub fn require(&mut self, step: Step, rows: usize) {
        self.conditions.push((step, rows));
    }

    pub fn has_conditions(&self) -> bool {
        !self.conditions.is_empty()
    }

    pub fn packets(&self) -> Vec<&str> {
        self.packets.iter().map(String::as_str).collect()
    }

    pub fn statements(&self) -> Vec<&str> {
        let statement = |(at, &(packet, start)): (usize, &(usize, usize))| {
            let next = self.starts.get(at + 1).filter(|next| next.0 == packet);
            let text = &self.packets[packet];
            &text[start..next.map_or(text.len(), |next| next.1 - ";".len())]
        };
        self.starts.iter().enumerate().map(statement).collect()
    }

    pub fn check(&self, replies: &Replies) -> Result<()> {
        let holds = |(step, rows): &(Step, usize)| replies.matched(step) == *rows as u64;
        if self.conditions.iter().all(holds) { Ok(()) } else { Err(Fault::RowsChanged) }
    }

    fn next_statement(&mut self) -> &mut String {
        self.open_insert = None;
        match self.packets.last_mut() {
            Some(packet) if packet.len() < PACKET_BYTES => packet.push(';'),
            _ => self.packets.push(String::new()),
        }
        let last = self.packets.len() - 1;
        self.starts.push((last, self.packets[last].len()));
        &mut self.packets[last]
    }
}

fn append(packet: &mut String, text: impl Display) {
    write!(packet, "{text}").expect("a string takes any text");
}

/// One for each statement.
#[derive(Default)]
pub(super) struct Replies(pub Vec<Reply>);

#[derive(Default)]
pub(super) struct Reply {
    pub rows: Vec<Cells>,
    /// By a write, whether or not it changed them.
    pub matched: u64,
}

impl Reply {
    /// Of a statement that always gives one.
    pub fn row(self) -> Result<Cells> {
        only_row(self.rows)
    }

    pub fn read<T, C: FromIterator<T>>(self, read: impl Fn(&mut Cells) -> Result<T>) -> Result<C> {
        self.rows.into_iter().map(|mut row| read(&mut row)).collect()
    }
}

impl Replies {
    pub fn rows(&mut self, Step(statements): Step) -> impl Iterator<Item = Cells> {
        self.0[statements].iter_mut().flat_map(|reply| std::mem::take(&mut reply.rows))
    }

    pub fn matched(&self, Step(statements): &Step) -> u64 {
        self.0[statements.clone()].iter().map(|reply| reply.matched).sum()
    }

    pub fn row(&mut self, step: Step) -> Result<Cells> {
        only_row(self.rows(step))
    }
}

fn only_row(rows: impl IntoIterator<Item = Cells>) -> Result<Cells> {
    rows.into_iter().next().ok_or_else(|| Fault::damaged("a row is missing"))
}
