//! A sale's pause as every ledger stores it: one small number in the column `paused`.

use crate::domain::{Invalid, Pause};

/// In the order of their numbers. The first two are the `false` and `true` of the earliest formats.
const PAUSES: [Pause; 4] = [
    Pause { stops_orders: false, stops_queue: false },
    Pause { stops_orders: true, stops_queue: true },
    Pause { stops_orders: true, stops_queue: false },
    Pause { stops_orders: false, stops_queue: true },
];

pub(super) fn to_number(pause: Pause) -> i64 {
    (0..)
        .zip(PAUSES)
        .find_map(|(number, it)| (it == pause).then_some(number))
        .expect("all are listed")
}

pub(super) fn from_number(number: i64) -> Result<Pause, Invalid> {
    let known = usize::try_from(number).ok().and_then(|at| PAUSES.get(at));
    known.copied().ok_or_else(|| Invalid("is not a known kind of pause".into()))
}
