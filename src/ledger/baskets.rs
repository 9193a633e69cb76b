//! A basket as every ledger stores it: a JSON object of units by SKU.

use std::{borrow::Cow, collections::BTreeMap};

use serde::Serializer;

use crate::domain::{Basket, Invalid, Units};

fn entries(basket: &Basket) -> impl Iterator<Item = (Cow<'_, str>, i64)> {
    basket.iter().map(|(sku, units)| (sku.as_str().into(), units.0))
}

pub(super) fn to_map(basket: &Basket) -> BTreeMap<Cow<'_, str>, i64> {
    entries(basket).collect()
}

pub(super) fn to_json(basket: &Basket) -> String {
    let mut json = Vec::with_capacity(64);
    let written = serde_json::Serializer::new(&mut json).collect_map(entries(basket));
    written.ok().and_then(|()| String::from_utf8(json).ok()).expect("strings and integers are JSON")
}

pub(super) fn from_json(json: &str) -> Result<Basket, Invalid> {
    let lines: BTreeMap<String, i64> = serde_json::from_str(json)?;
    lines.into_iter().map(|(sku, units)| Ok((sku.parse()?, Units(units)))).collect()
}
