//! The apostrophes that make a spreadsheet keep a cell as text. The export adds them, and a restore
//! removes them.

use std::borrow::Cow;

/// Excel in Chinese and Japanese also starts a formula at the full-width characters.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// Where the list separator is a semicolon, a cell also begins after one of these.
const BREAKS: [char; 4] = [';', '\t', '\r', '\n'];

/// Adds an apostrophe before each formula, and before the whole text if `is_a_value`. Text that has
/// an apostrophe in such a place gets a second one, so that `remove` can always take the first.
pub fn add(text: &str, is_a_value: bool) -> Cow<'_, str> {
    let is_marked = is_a_value || text.starts_with('\'') || text.starts_with(BREAKS);
    if !is_marked && !text.split(BREAKS).any(is_formula) {
        return text.into();
    }
    let mut safe = String::new();
    for part in text.split_inclusive(BREAKS) {
        if is_formula(part) || (is_marked && safe.is_empty()) {
            safe.push('\'');
        }
        safe.push_str(part);
    }
    safe.into()
}

/// Gives back the text that `add` was given.
pub fn remove(cell: &str) -> Cow<'_, str> {
    if !cell.contains('\'') {
        return cell.into();
    }
    let parts = cell.split_inclusive(BREAKS).enumerate();
    parts
        .map(|(at, part)| {
            part.strip_prefix('\'').filter(|rest| at == 0 || is_formula(rest)).unwrap_or(part)
        })
        .collect()
}

/// Whether a spreadsheet would run the text, if it had no apostrophes before it.
fn is_formula(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    bare.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(FORMULA_STARTS)
}
