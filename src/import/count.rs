//! Reads a count in any country's notation, and refuses one that two countries would read differently.

use super::row::{Cell, to_half_width};
use crate::domain::Units;

/// WooCommerce writes `parent` for a variation that has no count of its own.
const NO_COUNT: [&str; 3] = ["", "not stocked", "parent"];
const GROUP_MARKS: [char; 7] = [',', '.', '\'', '’', ' ', '\u{A0}', '\u{202F}'];
/// Longer than any count, with all its marks and decimals.
const MAX_BYTES: usize = 100;

/// What a comma in a count can mean. Only in a comma-separated file is it surely not a decimal mark.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Commas {
    Thousands,
    MayBeDecimal,
}

/// These errors are worded to follow "the count".
const FRACTION: &str = "is a fraction";
const NOT_A_NUMBER: &str = "is not a number";
const AMBIGUOUS: &str = "could have decimals or thousands; write it with digits alone";
const TOO_LARGE: &str = "is more than 1,000,000,000";

/// Reads a count, which may be negative.
pub(super) fn read(cell: &Cell<'_>, commas: Commas) -> Result<Option<Units>, &'static str> {
    let number = match cell {
        Cell::Number(number, _) => *number,
        Cell::Date => return Err("is a date"),
        Cell::Text(_) => {
            let text = cell.text();
            if text.len() > MAX_BYTES {
                return Err(NOT_A_NUMBER);
            }
            let text: String = text.trim_start_matches('\'').chars().map(to_half_width).collect();
            let text = text.to_lowercase().replace('−', "-");
            if NO_COUNT.contains(&text.as_str()) {
                return Ok(None);
            }
            plain_notation(&text, commas)?.parse().map_err(|_| NOT_A_NUMBER)?
        }
    };
    whole(number).map(Some)
}

#[expect(clippy::cast_possible_truncation, reason = "it is whole, and the cast saturates")]
fn whole(number: f64) -> Result<Units, &'static str> {
    if !number.is_finite() {
        return Err(NOT_A_NUMBER);
    }
    // Allow for rounding: a formula such as 1.1 * 100 is slightly off, and the spreadsheet shows 110.
    if (number - number.round()).abs() > number.abs() * 1e-14 {
        return Err(FRACTION);
    }
    Some(Units(number.round() as i64)).filter(|&units| units <= Units::MAX).ok_or(TOO_LARGE)
}

/// Rewrites a number with no marks between thousands, and a point before any decimals.
fn plain_notation(text: &str, commas: Commas) -> Result<String, &'static str> {
    let digits = text.trim_start_matches(['-', '+']);
    let sign = &text[..text.len() - digits.len()];
    let groups: Vec<_> = digits.split(GROUP_MARKS).collect();
    let marks: Vec<_> = digits.matches(GROUP_MARKS).collect();
    let (Some((last_mark, other_marks)), [first, .., last]) = (marks.split_last(), &groups[..])
    else {
        return Ok(text.into());
    };
    let are_thousands = |groups: &[&str], marks: &[&str]| {
        let is_full =
            |group: &&str| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
        (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && groups[1..].iter().all(is_full)
            && marks.iter().all(|mark| *mark == marks[0])
    };
    if are_thousands(&groups, &marks) {
        let may_be_decimal = match *last_mark {
            "." => true,
            "," => commas == Commas::MayBeDecimal && *last == "000",
            _ => false,
        };
        let is_ambiguous = may_be_decimal && other_marks.is_empty();
        return if is_ambiguous {
            Err(AMBIGUOUS)
        } else {
            Ok(format!("{sign}{}", groups.concat()))
        };
    }
    let integer = &groups[..groups.len() - 1];
    let has_decimals = [".", ","].contains(last_mark) && !other_marks.contains(last_mark);
    if has_decimals && (other_marks.is_empty() || are_thousands(integer, other_marks)) {
        Ok(format!("{sign}{}.{last}", integer.concat()))
    } else {
        Err(NOT_A_NUMBER)
    }
}
