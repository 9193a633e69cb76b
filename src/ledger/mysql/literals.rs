//! Writes values as SQL text.
//!
//! A batch's statements travel together as text. Prepared statements cannot travel together, and
//! each length of a list would be one more of them on the shop's server.

use std::fmt::{self, Display, Formatter, Write};

use jiff::tz::Offset;

use crate::ledger::tables::Value;

impl Display for Value<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_plain = |byte| matches!(byte, b' '..=b'~') && byte != b'\'' && byte != b'\\';
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Int(number) => number.fmt(f),
            Self::Text(text) if text.bytes().all(is_plain) => write!(f, "'{text}'"),
            // No SQL mode or character set can read hexadecimal as anything else.
            Self::Text(text) => write!(f, "x'{}'", hex::encode(&**text)),
            // The server takes a DATETIME faster as a decimal than as a string.
            Self::Time(time) => {
                let at = Offset::UTC.to_datetime(*time);
                let parts = [at.month(), at.day(), at.hour(), at.minute(), at.second()];
                let whole = parts
                    .iter()
                    .fold(i64::from(at.year()), |sum, &part| sum * 100 + i64::from(part));
                write!(f, "{whole}.{:06}", at.subsec_nanosecond() / 1000)
            }
            Self::Now => f.write_str("UTC_TIMESTAMP(6)"),
        }
    }
}

/// Puts `values` in the places of the first `?`s. A `?` inside a value stays as it is.
pub(super) fn fill(statement: &str, values: &[Value<'_>]) -> String {
    let mut parts = statement.splitn(values.len() + 1, '?');
    let mut text = String::from(parts.next().unwrap_or_default());
    for (value, part) in values.iter().zip(parts) {
        append(&mut text, format_args!("{value}{part}"));
    }
    text
}

/// Appends `(a,b,c)`.
pub(super) fn append_list(text: &mut String, values: impl IntoIterator<Item = impl Display>) {
    for (at, value) in values.into_iter().enumerate() {
        text.push(if at == 0 { '(' } else { ',' });
        append(text, value);
    }
    text.push(')');
}

pub(super) fn append(text: &mut String, more: impl Display) {
    write!(text, "{more}").expect("a string takes any text");
}
