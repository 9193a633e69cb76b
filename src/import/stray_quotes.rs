//! Tells a quoted cell of several lines from the rows that lie between two stray quotes.
//!
//! `"Big mug` in one row and `Screen 32"` in a later one are valid CSV, with all between in one cell.

use csv::StringRecord;

use super::{
    BadFile,
    count::{self, Commas},
    row::{Cell, trimmed},
};
use crate::domain::Units;

pub(super) const LINE_ENDS: [char; 2] = ['\r', '\n'];
/// The most multi-line cells that are checked in a record. Each costs a pass, and no real export
/// has so many.
const MAX_LONG_CELLS: usize = 32;
/// Someone who types a row may leave out its last cells if they are empty.
const MAX_OMITTED_CELLS: usize = 2;

/// What a row of this file looks like.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub separator: char,
    /// The file has a space after every separator.
    pub is_padded: bool,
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
                 look like rows of their own; mend the quotes, or if it is one cell, save the file as xlsx"
            )));
        }
        Ok(())
    }

    /// Whether the cell's first line and a later one would both be rows if the quotes were plain
    /// text. A description may have separators and numbers, but hardly ever in just those places.
    fn has_swallowed_rows(&self, record: &StringRecord, at: usize) -> bool {
        let split = |line| str::split(line, self.separator);
        // A cell with a stray quote may have separators of its own.
        let narrowed = |mut cells: Vec<_>| {
            let extra = cells.len().saturating_sub(self.fields.max(record.len()));
            cells.drain(at.min(cells.len())..(at + extra).min(cells.len()));
            cells
        };
        let mut lines = record[at].split(LINE_ENDS);
        let (Some(first), Some(last)) = (lines.next(), lines.next_back()) else { return false };
        let first = narrowed(record.iter().take(at).chain(split(first)).collect());
        let is_wide_enough = first.len() + MAX_OMITTED_CELLS >= self.fields.min(record.len());
        let Some(first_count) = first.get(self.stock_column).filter(|_| is_wide_enough) else {
            return false;
        };
        let last_cells = narrowed(split(last).chain(record.iter().skip(at + 1)).collect());
        let later = lines.map(|line| (line, split(line).collect())).chain([(last, last_cells)]);
        let rows =
            later.filter(|(line, cells)| self.is_row(cells, record.len()) && !self.is_prose(line));
        let rows_needed = match count_in(first_count) {
            Ok(Some(_)) => 1,
            // A sentence can also end a line with a comma.
            Ok(None) if last.contains(self.separator) => 1,
            _ => 2,
        };
        rows.take(rows_needed).count() == rows_needed
    }

    /// A sentence has a space after each of its commas, which a row has only in a padded file.
    fn is_prose(&self, line: &str) -> bool {
        !self.is_padded && is_padded(line, self.separator)
    }

    fn is_row(&self, cells: &[&str], record_fields: usize) -> bool {
        [self.fields, record_fields].contains(&cells.len())
            && cells.get(self.sku_column).is_some_and(|sku| !trimmed(sku).is_empty())
            && cells
                .get(self.stock_column)
                .is_some_and(|text| matches!(count_in(text), Ok(Some(_))))
    }
}

pub(super) fn is_padded(line: &str, separator: char) -> bool {
    line.contains(separator) && line.split(separator).skip(1).all(|cell| cell.starts_with(' '))
}

fn count_in(text: &str) -> Result<Option<Units>, &'static str> {
    count::read(&Cell::Text(text.into()), Commas::Thousands)
}
