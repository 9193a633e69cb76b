//! Values, written as SQL.
//!
//! A batch's statements travel together as text. Prepared statements cannot, and each length of a
//! list would be another one on the shop's server.

use std::fmt::{self, Display, Formatter};

use jiff::{Timestamp, tz::Offset};

/// Hexadecimal unless plain, so that no SQL mode or character set can read it as anything else.
pub(super) struct Text<S>(pub S);

impl<S: AsRef<str>> Display for Text<S> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let text = self.0.as_ref();
        let is_plain = |byte| matches!(byte, b' '..=b'~') && byte != b'\'' && byte != b'\\';
        if text.bytes().all(is_plain) {
            return write!(f, "'{text}'");
        }
        write!(f, "x'{}'", hex::encode(text))
    }
}

/// A DATETIME, in UTC. Written as a decimal, which the server takes faster than a string.
#[derive(Clone, Copy)]
pub(super) struct Time(pub Timestamp);

impl Display for Time {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let at = Offset::UTC.to_datetime(self.0);
        let parts = [at.month(), at.day(), at.hour(), at.minute(), at.second()];
        let whole =
            parts.iter().fold(i64::from(at.year()), |sum, &part| sum * 100 + i64::from(part));
        write!(f, "{whole}.{:06}", at.subsec_nanosecond() / 1000)
    }
}

pub(super) struct OrNull<T>(pub Option<T>);

impl<T: Display> Display for OrNull<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(value) => value.fmt(f),
            None => f.write_str("NULL"),
        }
    }
}
