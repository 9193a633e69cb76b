//! Reads how long the shop asks us to wait.

use std::time::{Duration, SystemTime};

use httpdate::parse_http_date;
use reqwest::header::{DATE, HeaderMap, RETRY_AFTER};

/// The wait in an answer's `Retry-After`. It is zero if that is missing, unreadable or in the past.
pub(super) fn retry_after(headers: &HeaderMap, now: SystemTime) -> Duration {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let Some(text) = header(RETRY_AFTER).filter(|text| !text.is_empty()) else {
        return Duration::ZERO;
    };
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Duration::from_secs(text.parse().unwrap_or(u64::MAX));
    }
    // The date is by the shop's clock, which may differ from ours.
    let shop_now = header(DATE).and_then(|date| parse_http_date(date).ok()).unwrap_or(now);
    parse_http_date(text).ok().and_then(|at| at.duration_since(shop_now).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_by_the_clock_of_the_shop() {
        let now = parse_http_date("Fri, 01 Jan 2027 02:00:00 GMT").unwrap();
        for (value, date, seconds) in [
            ("120", "", 120),
            ("99999999999999999999999", "", u64::MAX),
            ("Fri, 01 Jan 2027 02:00:30 GMT", "", 30),
            ("Friday, 01-Jan-27 02:00:30 GMT", "", 30),
            ("Fri Jan  1 02:00:30 2027", "", 30),
            ("Fri, 01 Jan 2027 01:00:30 GMT", "Fri, 01 Jan 2027 01:00:00 GMT", 30),
            ("Fri, 01 Jan 2027 01:00:30 GMT", "", 0),
            ("-5", "", 0),
            ("soon", "", 0),
            ("", "", 0),
        ] {
            let headers = [(RETRY_AFTER, value.parse().unwrap()), (DATE, date.parse().unwrap())];
            let wait = retry_after(&HeaderMap::from_iter(headers), now);
            assert_eq!(wait, Duration::from_secs(seconds), "{value}");
        }
    }
}
