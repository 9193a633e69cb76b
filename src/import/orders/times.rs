//! Reads a time as the API, a shop's database or a spreadsheet writes it.

use jiff::{
    Timestamp,
    civil::{Date, DateTime, Time},
    tz::{AmbiguousOffset, TimeZone},
};

use crate::domain::as_stored;

const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
/// Unix seconds have this many digits from 2001 to 2286.
const UNIX_DIGITS: usize = 10;

/// These errors are worded to follow the text.
const NOT_A_TIME: &str = "is not a date with a time, such as 2027-01-01T10:00:00+08:00";
const NO_ZONE: &str = "has no offset and no zone; pass --time-zone, such as Asia/Shanghai";
const AMBIGUOUS: &str = "could be more than one date; pass --date-order with dmy, mdy or ymd";

/// The order of day, month and year.
#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

pub(super) struct TimeFormat<'a> {
    pub zone: Option<&'a TimeZone>,
    pub date_order: Option<DateOrder>,
}

pub(super) enum Reading {
    Once(Timestamp),
    /// A local time in the hour that the clocks repeat.
    Twice(Timestamp, Timestamp),
}

impl TimeFormat<'_> {
    pub fn read(&self, text: &str) -> Result<Reading, &'static str> {
        let in_range = |time: Option<Timestamp>| time.and_then(as_stored).ok_or(NOT_A_TIME);
        if let (UNIX_DIGITS, Ok(second)) = (text.len(), text.parse()) {
            return in_range(Timestamp::from_second(second).ok()).map(Reading::Once);
        }
        if let Ok(time) = text.parse() {
            return in_range(Some(time)).map(Reading::Once);
        }
        let local = self.local(text)?;
        let with = |offset: jiff::tz::Offset| in_range(offset.to_timestamp(local).ok());
        match self.zone.ok_or(NO_ZONE)?.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } => with(offset).map(Reading::Once),
            AmbiguousOffset::Fold { before, after } => {
                Ok(Reading::Twice(with(before)?, with(after)?))
            }
            AmbiguousOffset::Gap { .. } => Err("does not exist in its zone: the clocks skip it"),
        }
    }

    fn local(&self, text: &str) -> Result<DateTime, &'static str> {
        let (date, clock) = text.split_once([' ', 'T']).ok_or(NOT_A_TIME)?;
        let clock = clock.trim().replace(char::is_whitespace, " ");
        let time = CLOCKS.iter().find_map(|format| Time::strptime(format, &clock).ok());
        let time = time.ok_or(NOT_A_TIME)?;
        Ok(DateTime::from_parts(self.date(date)?, time))
    }

    fn date(&self, text: &str) -> Result<Date, &'static str> {
        let parts: Vec<_> =
            text.trim_end_matches([',', '日']).split(['-', '/', '.', '年', '月']).collect();
        let [first, second, third] = parts[..] else { return Err(NOT_A_TIME) };
        let in_order = |order: &DateOrder| match order {
            DateOrder::Dmy => date_of(third, second, first),
            DateOrder::Mdy => date_of(third, first, second),
            DateOrder::Ymd => date_of(first, second, third),
        };
        let orders: &[_] = match &self.date_order {
            _ if first.len() == 4 => &[DateOrder::Ymd],
            Some(given) => std::slice::from_ref(given),
            // No country that writes dots puts the month first.
            None if text.contains('.') => &[DateOrder::Dmy, DateOrder::Ymd],
            None => &[DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd],
        };
        let mut dates = orders.iter().filter_map(in_order);
        let date = dates.next().ok_or(NOT_A_TIME)?;
        if dates.all(|other| other == date) { Ok(date) } else { Err(AMBIGUOUS) }
    }
}

fn date_of(year: &str, month: &str, day: &str) -> Option<Date> {
    let century = match year.len() {
        2 => 2000,
        4 => 0,
        _ => return None,
    };
    Date::new(century + year.parse::<i16>().ok()?, month.parse().ok()?, day.parse().ok()?).ok()
}
