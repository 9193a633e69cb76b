//! Keeps a user's text from being run or altered by the spreadsheet that opens it.

use std::borrow::Cow;

use crate::import::apostrophes;

/// A longer number is shown, and saved again, as 1.23457E+11.
const MAX_PLAIN_DIGITS: usize = 11;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WORDS_IN_VALUES: [&str; 10] = ["e", "t", "am", "pm", "年", "月", "日", "时", "分", "秒"];

/// Adds an apostrophe if a spreadsheet would run or alter the text.
pub(super) fn as_text(text: &str) -> Cow<'_, str> {
    apostrophes::add(text, would_be_a_value(text))
}

/// Whether a spreadsheet would convert the text, as it does `007`, `1E5`, `3-4`, `MAR1` and `TRUE`.
fn would_be_a_value(text: &str) -> bool {
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return text.len() > MAX_PLAIN_DIGITS || (text.len() > 1 && text.starts_with('0'));
    }
    let is_of_a_value = |word: &str| {
        let is_month = |month: &&str| {
            word.len() >= 3
                && month.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        MONTHS.iter().any(is_month)
            || (!text.starts_with(word)
                && WORDS_IN_VALUES.iter().any(|known| known.eq_ignore_ascii_case(word)))
    };
    let mut words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let has_digits = text.contains(char::is_numeric) && !text.starts_with('{');
    (has_digits && words.all(is_of_a_value))
        || ["true", "false"].iter().any(|truth| truth.eq_ignore_ascii_case(text))
}
