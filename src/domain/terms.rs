//! What the shop offers, when, and how much of it to one buyer.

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

    pub fn ends_after_start(&self) -> bool {
        self.starts_at.zip(self.ends_at).is_none_or(|(start, end)| start < end)
    }
}

/// The terms of one item.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Offer {
    pub name: Option<String>,
    /// The total on offer, never what is left.
    pub stock: Units,
    pub limit_per_buyer: Option<Units>,
}

/// All that a shop says about a sale. The default is what a sale has before it is made.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Terms {
    pub rules: Rules,
    pub offers: IndexMap<Sku, Offer>,
}

impl Terms {
    pub const MAX_ITEMS: usize = 10_000;
    /// The limit on a request's body. It also limits all SKUs and names together, or patches could
    /// grow them for ever.
    pub const MAX_KIB: usize = 4 * 1024;

    /// The error begins with the name of the field at fault.
    pub(super) fn check(&self) -> Result<(), Invalid> {
        let bytes = |(sku, offer): (&Sku, &Offer)| {
            sku.as_str().len() + offer.name.as_ref().map_or(0, String::len)
        };
        let cause = if !(1..=Self::MAX_ITEMS).contains(&self.offers.len()) {
            format!("items: must have 1 to {} items", Self::MAX_ITEMS)
        } else if self.offers.iter().map(bytes).sum::<usize>() > Self::MAX_KIB * 1024 {
            format!("items: the SKUs and names would take more than {} KiB", Self::MAX_KIB)
        } else if !self.rules.ends_after_start() {
            "ends_at: must be after starts_at".into()
        } else {
            return Ok(());
        };
        Err(Invalid(cause))
    }
}
