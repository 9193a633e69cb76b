//! Tells a quoted cell of several lines from the rows that lie between two stray quotes.
//!
//! `"Big mug` in one row and `Screen 32"` in a later one are valid CSV, with all between in one cell.

use csv::StringRecord;

use super::{
    BadFile,
    count::{self, Commas},
    row::{Cell, trimmed},
};

pub(super) const LINE_ENDS: [char; 2] = ['\r', '\n'];
/// Of one record. Each costs a pass over it, and no export has so many descriptions.
const MAX_LONG_CELLS: usize = 32;

/// What a row of this file looks like.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub separator: char,
    pub fields: usize,
    pub sku_column: usize,
    pub stock_column: usize,
}

impl Shape {
    pub fn check(&self, number: u32, record: &StringRecord) -> Result<(), BadFile> {
        let long_cells = record.iter().enumerate().filter(|(_, cell)| cell.contains(LINE_ENDS));
        if long_cells.take(MAX_LONG_CELLS).any(|(at, _)| self.has_swallowed_rows(record, at)) {
            return Err(BadFile::new(format!(
                "row {number} opens a quote (\") that only a later line closes, and those lines \
                 look like rows of their own; close the quote, or remove it"
            )));
        }
        Ok(())
    }

    /// Were the quotes plain text, would the first line be as wide as a row, and two lines be rows?
    /// A description may have separators and numbers, and hardly ever in just those places.
    fn has_swallowed_rows(&self, record: &StringRecord, at: usize) -> bool {
        let split = |line| str::split(line, self.separator);
        let mut lines = record[at].split(LINE_ENDS);
        let (Some(first), Some(last)) = (lines.next(), lines.next_back()) else { return false };
        let mut first: Vec<_> = record.iter().take(at).chain(split(first)).collect();
        // The cell whose quote was left open may have had separators of its own.
        let width = self.fields.max(record.len());
        if first.len() > width {
            first.drain(at + 1..=at + first.len() - width);
        }
        if first.len() < self.fields.min(record.len()) {
            return false;
        }
        let last = split(last).chain(record.iter().skip(at + 1)).collect();
        let all = [first, last].into_iter().chain(lines.map(|line| split(line).collect()));
        all.filter(|cells| self.is_row(cells, record.len())).nth(1).is_some()
    }

    fn is_row(&self, cells: &[&str], record_fields: usize) -> bool {
        let text = |column: usize| cells.get(column).map_or("", |text| trimmed(text));
        let count = count::read(&Cell::Text(text(self.stock_column).into()), Commas::Thousands);
        let has_count = count.is_ok_and(|count| count.is_some());
        [self.fields, record_fields].contains(&cells.len())
            && !text(self.sku_column).is_empty()
            && has_count
    }
}
