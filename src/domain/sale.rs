//! A sale: its terms, its state, and how much has gone.

use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp};

use super::{Offer, Rules, SeqJumps, Sku, Terms, Units};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Item {
    pub offer: Offer,
    pub held: Units,
    pub sold: Units,
    /// The units that were available at the close, and went back to the shop. A later refund does
    /// not change it.
    pub unsold: Option<Units>,
}

impl Item {
    pub(super) fn committed(&self) -> Units {
        self.held + self.sold
    }

    pub fn available(&self) -> Units {
        self.offer.stock - self.committed()
    }
}

/// The units of all a sale's items.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Levels {
    pub available: Units,
    pub held: Units,
    pub sold: Units,
}

/// Names one version of a sale's terms.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Revision(pub i64);

impl Revision {
    /// Follows the clock, so that a sale deleted and made again does not repeat a revision.
    pub(super) fn next(self, now: Timestamp) -> Self {
        Self(now.as_microsecond().max(self.0 + 1))
    }
}

/// What a pause stops. The two parts differ only after the sale's end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Pause {
    pub stops_orders: bool,
    /// This flag is frozen when the sale ends. So a later pause rejects no ticket that came in
    /// time, and a later resume does not serve the back of a queue whose front was rejected.
    pub stops_queue: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sale {
    pub rules: Rules,
    /// 1970 for a sale that is older than this field.
    pub created_at: Timestamp,
    pub revision: Revision,
    /// The revision that set the current cooldown, or the default if there is no cooldown.
    pub cooldown_since: Revision,
    pub pause: Pause,
    /// After the close, no order takes a unit, and the terms are fixed.
    pub closed_at: Option<Timestamp>,
    /// The ledger has gone back in time, and may lack some of the sale's orders. So it is paused,
    /// even after its end.
    pub is_rewound: bool,
    /// The `seq` of its latest event.
    pub last_seq: i64,
    pub jumps: SeqJumps,
    /// Inside `Facts`, only the items that the batch needs.
    pub items: IndexMap<Sku, Item>,
}

impl Sale {
    pub fn state(&self, now: Timestamp) -> SaleState {
        match self.state_by_clock(now) {
            _ if self.is_rewound => SaleState::Paused,
            SaleState::Scheduled | SaleState::Open if self.pause.stops_orders => SaleState::Paused,
            state => state,
        }
    }

    /// The state that the sale would have if it were not paused.
    pub(super) fn state_by_clock(&self, at: Timestamp) -> SaleState {
        if self.closed_at.is_some() || self.rules.ends_at.is_some_and(|end| at >= end) {
            SaleState::Ended
        } else if self.rules.starts_at.is_some_and(|start| at < start) {
            SaleState::Scheduled
        } else {
            SaleState::Open
        }
    }

    pub fn next_seq(&self) -> i64 {
        self.jumps.advance(self.last_seq, 1)
    }

    pub fn terms(&self) -> Terms {
        let offers = self.items.iter().map(|(sku, item)| (sku.clone(), item.offer.clone()));
        Terms { rules: self.rules, offers: offers.collect() }
    }

    pub fn levels(&self) -> Levels {
        let total = |of: fn(&Item) -> Units| self.items.values().map(of).sum();
        Levels {
            available: total(Item::available),
            held: total(|item| item.held),
            sold: total(|item| item.sold),
        }
    }

    pub fn cooldown(&self) -> Option<Cooldown> {
        self.rules.cooldown.map(|length| Cooldown { length, since: self.cooldown_since })
    }

    pub fn report(self, now: Timestamp) -> SaleReport {
        SaleReport { state: self.state(now), sale: self }
    }
}

/// Attempts count only under the cooldown in which they were made. So a mistyped length can be put
/// right, and a new sale inherits nothing from a deleted one of its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cooldown {
    pub length: SignedDuration,
    pub since: Revision,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SaleState {
    Scheduled,
    Open,
    Paused,
    Ended,
}

impl SaleState {
    pub const ALL: [Self; 4] = [Self::Scheduled, Self::Open, Self::Paused, Self::Ended];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Scheduled => "scheduled",
            Self::Open => "open",
            Self::Paused => "paused",
            Self::Ended => "ended",
        }
    }
}

/// A whole sale, with its state by the ledger's clock.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SaleReport {
    pub sale: Sale,
    pub state: SaleState,
}
