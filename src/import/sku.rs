//! Reads a SKU as it was before a spreadsheet reformatted it.

use super::row::{Cell, trimmed};
use crate::domain::Sku;

/// A spreadsheet keeps 15 digits of a number.
const EXACT_BELOW: f64 = 1e15;
const LOST_DIGITS: &str =
    "has lost digits in a spreadsheet; format the column as text, and enter it again";

/// The error is worded to follow "the SKU".
pub(super) fn read(cell: &Cell<'_>) -> Result<Option<Sku>, String> {
    let text = match cell {
        Cell::Text(text) => unwrapped(text).to_owned(),
        Cell::Number(number, format) => as_shown(*number, format)?,
        Cell::Date => return Err("is a date; format the column as text, and enter it again".into()),
    };
    if is_error(&text) {
        return Err("is a spreadsheet's error".into());
    }
    if is_rounded(&text) {
        return Err(LOST_DIGITS.into());
    }
    (!text.is_empty()).then(|| text.parse::<Sku>().map_err(|cause| cause.0)).transpose()
}

/// Whether the text is a long number as a spreadsheet saves it, such as `1.83E+18`.
pub(super) fn is_rounded(text: &str) -> bool {
    text.to_lowercase().contains("e+") && text.replace(',', ".").parse::<f64>().is_ok()
}

/// `'0123` and `="0123"` are how exports keep a spreadsheet from making a number.
fn unwrapped(text: &str) -> &str {
    let text = trimmed(text);
    let formula =
        || text.strip_prefix("=\"")?.strip_suffix('"').filter(|inner| !inner.contains('"'));
    trimmed(text.strip_prefix('\'').or_else(formula).unwrap_or(text))
}

/// Whether the text is an error such as `#REF!`, in any language. `#1042` is a SKU.
fn is_error(text: &str) -> bool {
    ["#N/A", "#NV"].contains(&text)
        || (text.starts_with('#') && text.ends_with(['!', '?']))
        || text.strip_prefix("Err:").is_some_and(|code| code.parse::<u16>().is_ok())
}

/// A format's part for positive numbers, without its locale, colour and padding.
fn printed_part(format: &str) -> String {
    let (mut chars, mut printed) = (format.chars(), String::new());
    while let Some(c) = chars.next() {
        match c {
            ';' => break,
            '[' => drop(chars.find(|&c| c == ']')),
            '_' | '*' => drop(chars.next()),
            ' ' | '\\' | '"' => {}
            _ => printed.push(c),
        }
    }
    printed
}

fn as_shown(number: f64, format: &str) -> Result<String, String> {
    let format = printed_part(format);
    if number.abs() >= EXACT_BELOW {
        Err(LOST_DIGITS.into())
    } else if !format.eq_ignore_ascii_case("general")
        && !format.chars().all(|c| "0#,.@Ee+".contains(c))
    {
        Err("is a number whose format adds text to it; enter it as text".into())
    } else if format.bytes().all(|byte| byte == b'0') {
        Ok(format!("{:0>1$}", number.to_string(), format.len().min(usize::from(u8::MAX))))
    } else {
        Ok(number.to_string())
    }
}
