//! The rows that share a fault or a note. However many they are, a message names the first few.

use std::fmt;

const NAMED: usize = 20;

#[derive(Default)]
pub(super) struct RowList {
    named: Vec<String>,
    count: usize,
}

impl RowList {
    pub fn add(&mut self, row: impl fmt::Display) {
        self.count += 1;
        if self.named.len() < NAMED {
            self.named.push(row.to_string());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn has_several(&self) -> bool {
        self.count > 1
    }

    /// "row 2", or "rows 2, 3 and 9".
    pub fn as_rows(&self) -> String {
        format!("{} {self}", if self.has_several() { "rows" } else { "row" })
    }
}

impl fmt::Display for RowList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.named.as_slice(), self.count - self.named.len()) {
            ([only], 0) => f.write_str(only),
            ([first @ .., last], 0) => write!(f, "{} and {last}", first.join(", ")),
            (named, more) => write!(f, "{} and {more} more", named.join(", ")),
        }
    }
}
