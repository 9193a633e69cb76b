//! A sale: what the shop offers, on which terms, and how much has gone.

use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp};

use super::{Invalid, Sku, Units};

/// The terms that cover the whole sale.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Rules {
    pub starts_at: Option<Timestamp>,
    /// The first moment at which the sale is over.
    pub ends_at: Option<Timestamp>,
    pub limit_per_buyer: Option<Units>,
    pub hold: Option<SignedDuration>,
    /// How long a buyer waits between attempts at one item.
    pub cooldown: Option<SignedDuration>,
}

impl Rules {
    /// The longest hold or cooldown: a year, leap or not.
    pub const MAX_SECONDS: i64 = 366 * 24 * 60 * 60;
}

/// The terms of one item.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Offer {
    pub name: Option<String>,
    /// The total on offer, never what is left.
    pub stock: Units,
    pub limit_per_buyer: Option<Units>,
}

/// All that a shop says about a sale.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Terms {
    pub(super) rules: Rules,
    pub(super) offers: IndexMap<Sku, Offer>,
}

impl Terms {
    pub const MAX_ITEMS: usize = 10_000;

    /// The error begins with the name of the field at fault.
    pub fn new(rules: Rules, items: Vec<(Sku, Offer)>) -> Result<Self, Invalid> {
        if !(1..=Self::MAX_ITEMS).contains(&items.len()) {
            return Err(Invalid(format!("items: must have 1 to {} items", Self::MAX_ITEMS)));
        }
        if rules.starts_at.zip(rules.ends_at).is_some_and(|(start, end)| end <= start) {
            return Err(Invalid("ends_at: must be after starts_at".into()));
        }
        let mut offers = IndexMap::with_capacity(items.len());
        for (at, (sku, offer)) in items.into_iter().enumerate() {
            if let (first, Some(_)) = offers.insert_full(sku.clone(), offer) {
                return Err(Invalid(format!("items[{at}].sku: `{sku}` is also items[{first}]")));
            }
        }
        Ok(Self { rules, offers })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Item {
    pub offer: Offer,
    pub held: Units,
    pub sold: Units,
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

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sale {
    pub rules: Rules,
    /// 1970 for a sale that is older than this field.
    pub created_at: Timestamp,
    pub revision: Revision,
    /// The revision that set the present cooldown. The default if there is none.
    pub cooldown_since: Revision,
    pub paused: bool,
    /// The `seq` of its latest event.
    pub last_seq: i64,
    /// Inside `Facts`, only the items that the batch needs.
    pub items: IndexMap<Sku, Item>,
}

impl Sale {
    pub fn state(&self, now: Timestamp) -> SaleState {
        if self.rules.ends_at.is_some_and(|end| now >= end) {
            SaleState::Ended
        } else if self.paused {
            SaleState::Paused
        } else if self.rules.starts_at.is_some_and(|start| now < start) {
            SaleState::Scheduled
        } else {
            SaleState::Open
        }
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
