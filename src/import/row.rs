//! A row, from either kind of file.

use std::borrow::Cow;

use super::BadFile;

/// A file's rows, without the empty ones.
pub(super) trait Rows<'a>: Iterator<Item = Result<Row<'a>, BadFile>> {}

impl<'a, T: Iterator<Item = Result<Row<'a>, BadFile>>> Rows<'a> for T {}

#[derive(Default)]
pub(super) struct Row<'a> {
    /// The number that a spreadsheet shows: it starts at 1, and a cell of several lines is one row.
    pub number: u32,
    /// The cells with their columns. Empty cells are left out, so a stray one far to the right
    /// costs little.
    pub cells: Vec<(usize, Cell<'a>)>,
    /// The number of fields in a CSV row, including empty ones.
    pub fields: usize,
}

pub(super) enum Cell<'a> {
    Text(Cow<'a, str>),
    /// A number and its format, such as `00000`.
    Number(f64, String),
    Date,
}

impl<'a> Row<'a> {
    pub fn cell(&self, column: usize) -> Option<&Cell<'a>> {
        self.cells.iter().find(|(at, _)| *at == column).map(|(_, cell)| cell)
    }

    pub fn text(&self, column: usize) -> Cow<'_, str> {
        self.cell(column).map(Cell::text).unwrap_or_default()
    }
}

impl Cell<'_> {
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => trimmed(text).into(),
            Self::Number(number, _) => number.to_string().into(),
            Self::Date => "".into(),
        }
    }
}

/// Trims spaces, and the invisible characters that pasting leaves.
pub(super) fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| {
        c.is_whitespace()
            || matches!(c, '\0' | '\u{FEFF}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}')
    })
}

/// Converts a full-width character to ASCII. A Chinese keyboard types `１２` and `（件）`.
pub(super) fn to_half_width(c: char) -> char {
    match c {
        '！'..='～' => char::from_u32(u32::from(c) - 0xFEE0).expect("it is ASCII"),
        _ => c,
    }
}
