//! A basket as every ledger stores it: a JSON object of units by SKU.

use std::collections::BTreeMap;

use crate::domain::{Basket, Invalid, Units};

pub(super) fn to_json(basket: &Basket) -> String {
    let lines: BTreeMap<_, _> = basket.iter().map(|(sku, units)| (sku.as_str(), units.0)).collect();
    serde_json::to_string(&lines).expect("strings and integers are JSON")
}

pub(super) fn from_json(json: &str) -> Result<Basket, Invalid> {
    let lines: BTreeMap<String, i64> = serde_json::from_str(json)?;
    lines.into_iter().map(|(sku, units)| Ok((sku.parse()?, Units(units)))).collect()
}
