//! Finds the rows in which an unquoted `1,200` or `Cap, red` has moved the cells after it.

use super::{
    BadFile,
    count::{self, Commas},
    header::Header,
    row::{Cell, Row},
    row_list::RowList,
};

pub(super) const CAUSE: &str =
    "there are more cells than the header has; quote any text that holds the separator";

/// The last cell of a row that has text past the header's columns.
pub(super) fn past_the_header<'r>(header: &Header, row: &'r Row<'_>) -> Option<&'r Cell<'r>> {
    let last_column = header.columns.last().map_or(0, |column| column.at);
    let (at, cell) = row.cells.last().filter(|_| row.fields > header.fields)?;
    (*at > last_column).then_some(cell)
}

/// Tracks rows whose extra cells are empty. If every row has some, they are only trailing separators.
#[derive(Default)]
pub(super) struct EmptyExtras {
    /// Rows that have a count in the column where a shifted count would be.
    suspects: RowList,
    has_rows_without: bool,
}

impl EmptyExtras {
    pub fn add(&mut self, header: &Header, row: &Row<'_>, stock_column: usize, commas: Commas) {
        let extra = row.fields.saturating_sub(header.fields);
        let is_count = |cell| matches!(count::read(cell, commas), Ok(Some(_)));
        if extra == 0 {
            self.has_rows_without = true;
        } else if row.cell(stock_column + extra).is_some_and(is_count) {
            self.suspects.add(row.number);
        }
    }

    pub fn check(&self) -> Result<(), BadFile> {
        if self.has_rows_without && !self.suspects.is_empty() {
            return Err(BadFile::new(format!("{}: {CAUSE}", self.suspects.as_rows())));
        }
        Ok(())
    }
}
