//! Times and lengths of time, as people type them.

use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::{
    SignedDuration, Span, SpanRelativeTo, Timestamp,
    civil::DateTime,
    tz::{AmbiguousOffset, TimeZone},
};

use crate::domain::Rules;

#[derive(Clone, Copy)]
pub(super) enum When {
    Now,
    At(Timestamp),
    Local(DateTime),
}

impl FromStr for When {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("now") {
            return Ok(Self::Now);
        }
        // A bare date could mean its first moment or its last, and a zone in brackets would be ignored.
        let local = || {
            let formats = ["%F %H:%M", "%F %T", "%FT%H:%M", "%FT%T"];
            formats
                .iter()
                .find_map(|format| DateTime::strptime(format, text).ok())
                .filter(|local| local.year() >= 1970)
        };
        (text.parse().ok().map(Self::At).or_else(|| local().map(Self::Local)))
            .ok_or("give a date and a time that exist, such as \"2027-01-01 10:00\" or 2027-01-01T10:00+08:00; or now")
    }
}

impl When {
    pub fn resolve(self, zone: Option<&TimeZone>, now: Timestamp) -> Result<Timestamp> {
        let local = match self {
            Self::Now => return Ok(now),
            Self::At(time) => return Ok(time),
            Self::Local(local) => local,
        };
        let typed = local.strftime("%F %T");
        let zone = zone.with_context(|| {
            format!("{typed} is ambiguous without a zone; add --time-zone, such as Asia/Shanghai")
        })?;
        let name = zone.iana_name().unwrap_or_default();
        match zone.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } => Ok(offset.to_timestamp(local)?),
            AmbiguousOffset::Gap { .. } => {
                bail!("{typed} does not exist in {name}: the clocks skip it")
            }
            AmbiguousOffset::Fold { before, after } => bail!(
                "{typed} is ambiguous: it comes twice in {name}; give {local}{before} or {local}{after}"
            ),
        }
    }
}

pub(super) fn zone(name: &str) -> Result<TimeZone> {
    TimeZone::get(name)
        .map_err(|_| anyhow!("give a name such as Asia/Shanghai, Europe/Paris or UTC"))
}

#[derive(Clone, Copy)]
pub(super) struct Seconds(pub i64);

impl FromStr for Seconds {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        // `10:00` would be ten hours, and a bare number could be minutes or seconds.
        let span = text.parse::<Span>().ok().filter(|_| !text.contains(':'));
        let length =
            span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
        let length = length
            .context("give a length with its unit, such as 90s, 10m, 1h30m or 2d; or none")?;
        ensure!(
            length.subsec_nanos() == 0 && (1..=Rules::MAX_SECONDS).contains(&length.as_secs()),
            "give whole seconds, from 1s to 366d; or none"
        );
        Ok(Self(length.as_secs()))
    }
}

pub(super) fn length(length: SignedDuration) -> String {
    format!("{length:#}")
}

pub(super) fn moment(time: Timestamp, zone: &TimeZone) -> String {
    time.to_zoned_datetime(zone.clone()).strftime("%F %T %Q").to_string()
}
