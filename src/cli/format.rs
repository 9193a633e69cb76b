//! Formats counts, text and tables for a terminal.

use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use indicatif::HumanCount;

pub(super) fn table(
    texts: &[&str],
    numbers: &[&str],
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    // A terminal that nobody has sized has a width of 0.
    if table.width() > Some(0) {
        table.set_content_arrangement(ContentArrangement::Dynamic);
    }
    table.set_header([texts, numbers].concat()).add_rows(rows);
    for (at, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if at >= texts.len() {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// Replaces control characters, which a terminal would obey.
pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub(super) fn number(count: impl TryInto<u64>) -> String {
    HumanCount(count.try_into().unwrap_or(0)).to_string()
}

pub(super) fn counted(count: impl TryInto<u64>, thing: &str) -> String {
    let count = number(count);
    format!("{count} {thing}{}", if count == "1" { "" } else { "s" })
}
