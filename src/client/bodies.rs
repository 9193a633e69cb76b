//! The bodies of a PUT and a PATCH of a sale.

use serde_json::{Value, json};

use crate::domain::{Change, Offer, OfferPatch, Patch, Rules, RulesPatch, Sku, Terms};

/// The body of a PUT that replaces the `old` terms. An unset term is sent as `null` only if it was
/// set before.
pub fn terms_body(new: &Terms, old: &Terms) -> Value {
    fn given<T>(term: Option<T>, was_set: bool) -> Change<T> {
        if term.is_some() || was_set { term.into() } else { Change::LeftOut }
    }
    let (Rules { starts_at, ends_at, limit_per_buyer, hold, cooldown }, had) =
        (new.rules, old.rules);
    let rules = RulesPatch {
        starts_at: given(starts_at, had.starts_at.is_some()),
        ends_at: given(ends_at, had.ends_at.is_some()),
        limit_per_buyer: given(limit_per_buyer, had.limit_per_buyer.is_some()),
        hold: given(hold, had.hold.is_some()),
        cooldown: given(cooldown, had.cooldown.is_some()),
    };
    let items = new.offers.iter().map(|(sku, offer)| {
        let (Offer { name, stock, limit_per_buyer }, had) = (offer.clone(), old.offers.get(sku));
        let name = given(name, had.is_some_and(|had| had.name.is_some()));
        let limit_per_buyer =
            given(limit_per_buyer, had.is_some_and(|had| had.limit_per_buyer.is_some()));
        (sku.clone(), OfferPatch { name, stock: Some(stock), limit_per_buyer })
    });
    patch_body(&Patch { rules, items: items.collect(), ..Patch::default() })
}

pub(super) fn patch_body(patch: &Patch) -> Value {
    let RulesPatch { starts_at, ends_at, limit_per_buyer, hold, cooldown } = patch.rules;
    let removed: Vec<_> = patch.removed_items.iter().map(Sku::as_str).collect();
    object([
        ("items", if_any(!patch.items.is_empty(), patch.items.iter().map(item).collect())),
        ("remove_items", if_any(!removed.is_empty(), json!(removed))),
        ("remove_other_items", if_any(patch.removes_other_items, json!(true))),
        ("starts_at", starts_at.map(|time| json!(time))),
        ("ends_at", ends_at.map(|time| json!(time))),
        ("limit_per_buyer", limit_per_buyer.map(|limit| json!(limit.0))),
        ("hold_seconds", hold.map(|length| json!(length.as_secs()))),
        ("cooldown_seconds", cooldown.map(|length| json!(length.as_secs()))),
    ])
}

fn item((sku, OfferPatch { name, stock, limit_per_buyer }): (&Sku, &OfferPatch)) -> Value {
    object([
        ("sku", Change::Set(json!(sku.as_str()))),
        ("stock", stock.map_or(Change::LeftOut, |stock| Change::Set(json!(stock.0)))),
        ("name", name.clone().map(Value::from)),
        ("limit_per_buyer", limit_per_buyer.map(|limit| json!(limit.0))),
    ])
}

fn if_any(is_given: bool, value: Value) -> Change<Value> {
    if is_given { Change::Set(value) } else { Change::LeftOut }
}

fn object<const N: usize>(fields: [(&str, Change<Value>); N]) -> Value {
    let given = fields.into_iter().filter(|(_, change)| !change.is_left_out());
    let fields = given.map(|(name, change)| (name.into(), change.apply(None).unwrap_or_default()));
    Value::Object(fields.collect())
}
