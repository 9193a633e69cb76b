//! A basket as every ledger stores it: a JSON object of units by SKU.

use std::{borrow::Cow, collections::BTreeMap};

use crate::domain::{Basket, Invalid, Units};

pub(super) fn to_map(basket: &Basket) -> BTreeMap<Cow<'_, str>, i64> {
    basket.iter().map(|(sku, units)| (sku.as_str().into(), units.0)).collect()
}

pub(super) fn to_json(basket: &Basket) -> String {
    serde_json::to_string(&to_map(basket)).expect("strings and integers are JSON")
}

pub(super) fn from_json(json: &str) -> Result<Basket, Invalid> {
    let lines: BTreeMap<String, i64> = serde_json::from_str(json)?;
    lines.into_iter().map(|(sku, units)| Ok((sku.parse()?, Units(units)))).collect()
}
