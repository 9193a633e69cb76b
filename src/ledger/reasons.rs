//! An order's reason as every ledger stores it: the code, then any count, then any SKU.

use std::str::FromStr;

use crate::domain::{Invalid, Refusal, Units};

pub(super) struct Reason(pub Refusal);

pub(super) fn to_text(reason: &Refusal) -> String {
    let code = reason.code();
    match reason {
        Refusal::SoldOut { sku, held: count }
        | Refusal::LimitExceeded { sku: Some(sku), limit: count } => {
            format!("{code} {count} {sku}")
        }
        Refusal::LimitExceeded { sku: None, limit } => format!("{code} {limit}"),
        Refusal::UnknownSku(sku) => format!("{code} {sku}"),
        _ => code.into(),
    }
}

impl FromStr for Reason {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let unknown = || Invalid("is not a known reason".into());
        let (code, detail) = first_word(text);
        let (count, sku) = first_word(detail);
        let count = count.parse().map(Units).map_err(|_| unknown());
        Ok(Self(match code {
            "hold_expired" => Refusal::PaidTooLate,
            "ended" => Refusal::Ended,
            "paused" => Refusal::Paused,
            "not_started" => Refusal::NotStarted,
            "sold_out" => Refusal::SoldOut { held: count?, sku: sku.parse()? },
            "limit_exceeded" => Refusal::LimitExceeded { limit: count?, sku: sku.parse().ok() },
            "unknown_sku" => Refusal::UnknownSku(detail.parse()?),
            _ => return Err(unknown()),
        }))
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}
