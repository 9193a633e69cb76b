//! What an edit does to each item's total.

use foldhash::HashMap;

use crate::{
    client::Sale,
    domain::{Sku, Terms, Units},
};

pub(super) struct TotalChange<'a> {
    pub sku: &'a Sku,
    /// `None` for an item that is added.
    pub old: Option<Units>,
    /// `None` for an item that is removed.
    pub new: Option<Units>,
    /// The units that are held or sold.
    pub committed: Units,
}

impl<'a> TotalChange<'a> {
    /// Lists the changed totals. Lowered ones come first, because they are the likeliest mistake.
    pub fn list(sale: &Sale, old: &'a Terms, new: &'a Terms) -> Vec<Self> {
        let committed: HashMap<_, _> =
            sale.items.iter().map(|item| (item.sku.as_str(), Units(item.committed()))).collect();
        let added = new.offers.keys().filter(|sku| !old.offers.contains_key(*sku));
        let all = old.offers.keys().chain(added).map(|sku| {
            let [old, new] = [old, new].map(|terms| terms.offers.get(sku).map(|offer| offer.stock));
            let committed = committed.get(sku.as_str()).copied().unwrap_or_default();
            Self { sku, old, new, committed }
        });
        let mut changes: Vec<_> = all.filter(|change| change.old != change.new).collect();
        changes.sort_by_key(|change| !change.is_lowered());
        changes
    }

    pub fn is_lowered(&self) -> bool {
        self.new.unwrap_or_default() < self.old.unwrap_or_default()
    }

    /// The units left to sell. The server refuses a change that makes this negative.
    pub fn left(&self) -> Units {
        self.new.unwrap_or_default() - self.committed
    }
}
