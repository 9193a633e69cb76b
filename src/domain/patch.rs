//! A change to a sale's terms, and how it merges with the current terms.
//!
//! A PATCH applies a patch to the sale's terms. A PUT applies one to empty terms.

use indexmap::{IndexMap, IndexSet};
use jiff::{SignedDuration, Timestamp};

use super::{Invalid, Offer, Refusal, Rules, Sku, Terms, Units};

/// What a patch says of one optional term.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Change<T> {
    #[default]
    LeftOut,
    Remove,
    Set(T),
}

impl<T> From<Option<T>> for Change<T> {
    fn from(given: Option<T>) -> Self {
        given.map_or(Self::Remove, Self::Set)
    }
}

impl<T> Change<T> {
    pub fn is_left_out(&self) -> bool {
        matches!(self, Self::LeftOut)
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Change<U> {
        match self {
            Self::LeftOut => Change::LeftOut,
            Self::Remove => Change::Remove,
            Self::Set(value) => Change::Set(convert(value)),
        }
    }

    pub fn apply(self, old: Option<T>) -> Option<T> {
        match self {
            Self::LeftOut => old,
            Self::Remove => None,
            Self::Set(value) => Some(value),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RulesPatch {
    pub starts_at: Change<Timestamp>,
    pub ends_at: Change<Timestamp>,
    pub limit_per_buyer: Change<Units>,
    pub hold: Change<SignedDuration>,
    pub cooldown: Change<SignedDuration>,
}

impl RulesPatch {
    pub fn apply(&self, old: &Rules) -> Rules {
        Rules {
            starts_at: self.starts_at.apply(old.starts_at),
            ends_at: self.ends_at.apply(old.ends_at),
            limit_per_buyer: self.limit_per_buyer.apply(old.limit_per_buyer),
            hold: self.hold.apply(old.hold),
            cooldown: self.cooldown.apply(old.cooldown),
        }
    }

    fn left_out(&self, old: &Rules) -> Vec<&'static str> {
        let Rules { starts_at, ends_at, limit_per_buyer, hold, cooldown } = old;
        names_of([
            ("starts_at", starts_at.is_some() && self.starts_at.is_left_out()),
            ("ends_at", ends_at.is_some() && self.ends_at.is_left_out()),
            ("limit_per_buyer", limit_per_buyer.is_some() && self.limit_per_buyer.is_left_out()),
            ("hold_seconds", hold.is_some() && self.hold.is_left_out()),
            ("cooldown_seconds", cooldown.is_some() && self.cooldown.is_left_out()),
        ])
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct OfferPatch {
    pub name: Change<String>,
    /// Required for a new item.
    pub stock: Option<Units>,
    pub limit_per_buyer: Change<Units>,
}

impl OfferPatch {
    /// Returns `None` for a new item with no stock.
    fn apply(&self, old: Option<&Offer>) -> Option<Offer> {
        Some(Offer {
            name: self.name.clone().apply(old.and_then(|old| old.name.clone())),
            stock: self.stock.or(old.map(|old| old.stock))?,
            limit_per_buyer: self.limit_per_buyer.apply(old.and_then(|old| old.limit_per_buyer)),
        })
    }

    fn left_out(&self, Offer { name, limit_per_buyer, stock: _ }: &Offer) -> Vec<&'static str> {
        names_of([
            ("name", name.is_some() && self.name.is_left_out()),
            ("limit_per_buyer", limit_per_buyer.is_some() && self.limit_per_buyer.is_left_out()),
        ])
    }
}

/// The default changes nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Patch {
    pub rules: RulesPatch,
    /// The items are merged by SKU. A new SKU comes after the existing ones.
    pub items: IndexMap<Sku, OfferPatch>,
    /// A SKU that the sale lacks is ignored, so that the patch is safe to repeat.
    pub removed_items: IndexSet<Sku>,
    /// If set, the sale keeps only `items`, in their order.
    pub removes_other_items: bool,
}

impl Patch {
    /// The error begins with the name of the field at fault.
    pub fn apply(&self, old: &Terms) -> Result<Terms, Invalid> {
        let mut offers =
            if self.removes_other_items { IndexMap::new() } else { old.offers.clone() };
        offers.retain(|sku, _| !self.removed_items.contains(sku));
        for (at, (sku, item)) in self.items.iter().enumerate() {
            if self.removed_items.contains(sku) {
                return Err(Invalid(format!("items[{at}].sku: `{sku}` is also in remove_items")));
            }
            let offer = item.apply(old.offers.get(sku)).ok_or_else(|| {
                Invalid(format!(
                    "items[{at}].stock: the sale has no `{sku}` yet, so give its stock"
                ))
            })?;
            offers.insert(sku.clone(), offer);
        }
        let terms = Terms { rules: self.rules.apply(&old.rules), offers };
        terms.check()?;
        Ok(terms)
    }

    /// Refuses a PUT that leaves out a term which is now set, on the sale or on an item that stays.
    pub(super) fn check_leaves_nothing_out(&self, old: &Terms) -> Result<(), Refusal> {
        let of_items = (self.items.iter())
            .filter_map(|(sku, item)| Some((Some(sku), item.left_out(old.offers.get(sku)?))));
        let mut left_out = std::iter::once((None, self.rules.left_out(&old.rules))).chain(of_items);
        match left_out.find(|(_, terms)| !terms.is_empty()) {
            Some((sku, terms)) => Err(Refusal::TermLeftOut { sku: sku.cloned(), terms }),
            None => Ok(()),
        }
    }
}

fn names_of<const N: usize>(terms: [(&'static str, bool); N]) -> Vec<&'static str> {
    terms.into_iter().filter_map(|(name, is_chosen)| is_chosen.then_some(name)).collect()
}
