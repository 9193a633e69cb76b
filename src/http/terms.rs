//! The bodies that PUT and PATCH take for a sale. In both, `null` removes a term.

use indexmap::IndexMap;
use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, de::IgnoredAny};

use super::fields::{List, Moment, Quantity, Stock, Text, Whole};
use crate::domain::{Change, Invalid, OfferPatch, Patch, Rules, RulesPatch, Sku, Terms};

type Seconds = Whole<1, { Rules::MAX_SECONDS }>;

/// Gives a body the terms of the whole sale. `#[serde(flatten)]` would let unknown fields through.
///
/// The ignored fields are those that GET adds, so that its answer can be sent back.
macro_rules! with_rules {
    ($(#[$about:meta])* struct $name:ident { $($own_fields:tt)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        $(#[$about])*
        pub(super) struct $name {
            $($own_fields)*
            #[serde(default)]
            starts_at: Change<Moment>,
            /// The first moment at which the sale is over.
            #[serde(default)]
            ends_at: Change<Moment>,
            /// The most units that one buyer may have, held or confirmed, of all items together.
            #[serde(default)]
            limit_per_buyer: Change<Quantity>,
            /// With it, an order starts held, and must be confirmed in time.
            #[serde(default)]
            hold_seconds: Change<Seconds>,
            /// How long a buyer must wait between attempts at one item.
            #[serde(default)]
            cooldown_seconds: Change<Seconds>,
            #[serde(rename = "id")]
            _id: Option<Ignored>,
            #[serde(rename = "state")]
            _state: Option<Ignored>,
            #[serde(rename = "closed_at")]
            _closed_at: Option<Ignored>,
            #[serde(rename = "rewound")]
            _rewound: Option<Ignored>,
        }

        impl $name {
            fn rules(&self) -> RulesPatch {
                let duration = |seconds: Seconds| SignedDuration::from_secs(seconds.0);
                RulesPatch {
                    starts_at: self.starts_at.map(|moment| moment.0),
                    ends_at: self.ends_at.map(|moment| moment.0),
                    limit_per_buyer: self.limit_per_buyer.map(Whole::units),
                    hold: self.hold_seconds.map(duration),
                    cooldown: self.cooldown_seconds.map(duration),
                }
            }
        }
    };
}

with_rules! {
    #[schemars(rename = "Terms")]
    #[schemars(example = serde_json::json!({"items": [{"sku": "a", "stock": 100}], "limit_per_buyer": 1, "hold_seconds": 600}))]
    struct TermsBody {
        #[schemars(length(max = Terms::MAX_ITEMS))]
        items: List<ItemBody>,
    }
}

with_rules! {
    #[schemars(rename = "TermsPatch")]
    #[schemars(example = serde_json::json!({"items": [{"sku": "a", "stock": 150}], "ends_at": null}))]
    struct PatchBody {
        /// Merged by SKU. A new SKU is added, and needs a `stock`.
        #[schemars(length(min = 0, max = Terms::MAX_ITEMS))]
        items: Option<List<ItemPatchBody>>,
        /// The SKUs to take out of the sale, if it has them.
        remove_items: Option<Vec<Text<Sku>>>,
        /// With `true`, the sale keeps only the SKUs in `items`, in that order.
        remove_other_items: Option<bool>,
    }
}

/// Makes the body of an item, as `with_rules` does for a sale. Only a PATCH may leave out `stock`.
macro_rules! item_body {
    ($name:ident as $schema:literal, $(#[$default:meta])? stock: $stock:ty) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        #[schemars(rename = $schema)]
        struct $name {
            sku: Text<Sku>,
            /// The total on offer, never what is left.
            $(#[$default])?
            stock: $stock,
            #[serde(default)]
            name: Change<Text<String>>,
            #[serde(default)]
            limit_per_buyer: Change<Quantity>,
            #[serde(rename = "available")]
            _available: Option<Ignored>,
            #[serde(rename = "held")]
            _held: Option<Ignored>,
            #[serde(rename = "sold")]
            _sold: Option<Ignored>,
            #[serde(rename = "unsold")]
            _unsold: Option<Ignored>,
        }

        impl $name {
            fn with_stock(self, stock: Option<Stock>) -> (Sku, OfferPatch) {
                let offer = OfferPatch {
                    name: self.name.map(|name| name.0),
                    stock: stock.map(Whole::units),
                    limit_per_buyer: self.limit_per_buyer.map(Whole::units),
                };
                (self.sku.0, offer)
            }
        }
    };
}

item_body!(ItemBody as "Offer", stock: Stock);
item_body!(ItemPatchBody as "OfferPatch", #[serde(default)] stock: Change<Stock>);

/// Ignored.
#[derive(Deserialize, JsonSchema)]
#[schemars(inline, with = "serde_json::Value")]
pub(super) struct Ignored(IgnoredAny);

impl TermsBody {
    pub fn into_patch(self) -> Result<Patch, Invalid> {
        let rules = self.rules();
        let items = self
            .items
            .0
            .into_iter()
            .map(|item @ ItemBody { stock, .. }| item.with_stock(Some(stock)));
        Ok(Patch { rules, items: by_sku(items)?, ..Patch::default() })
    }
}

impl PatchBody {
    pub fn into_patch(self) -> Result<Patch, Invalid> {
        let rules = self.rules();
        let items = self.items.map(|list| list.0).unwrap_or_default();
        if let Some(at) = items.iter().position(|item| matches!(item.stock, Change::Remove)) {
            return Err(Invalid(format!(
                "items[{at}].stock: cannot be null; to take the item out, use remove_items"
            )));
        }
        let items = items
            .into_iter()
            .map(|item @ ItemPatchBody { stock, .. }| item.with_stock(stock.apply(None)));
        Ok(Patch {
            rules,
            items: by_sku(items)?,
            removed_items: self.remove_items.into_iter().flatten().map(|sku| sku.0).collect(),
            removes_other_items: self.remove_other_items.unwrap_or_default(),
        })
    }
}

fn by_sku(
    items: impl Iterator<Item = (Sku, OfferPatch)>,
) -> Result<IndexMap<Sku, OfferPatch>, Invalid> {
    let mut by_sku = IndexMap::new();
    for (at, (sku, offer)) in items.enumerate() {
        if let (first, Some(_)) = by_sku.insert_full(sku.clone(), offer) {
            return Err(Invalid(format!("items[{at}].sku: `{sku}` is also items[{first}]")));
        }
    }
    Ok(by_sku)
}
