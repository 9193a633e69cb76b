//! A flag for every term of a sale, and what each does to the terms that are there.

use std::{fmt::Display, str::FromStr};

use anyhow::{Context, Result, anyhow, ensure};
use indexmap::IndexMap;
use jiff::{Timestamp, tz::TimeZone};

use super::times::{Seconds, When};
use crate::{
    client::{Offer, Terms},
    domain::{Sku, Units},
};

pub(super) const ITEMS: &str = "Items";
const TERMS: &str = "Terms (`none` removes one)";

pub(super) type Offers = IndexMap<String, Offer>;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// Add an item, or set its stock: the total on offer, never what is left. May be repeated
    #[arg(long, value_name = "SKU=STOCK", value_parser = of_item::<Count<0>>, help_heading = ITEMS)]
    item: Vec<(Sku, Count<0>)>,

    /// What buyers see for an item. An empty name removes it
    #[arg(long, value_name = "SKU=NAME", help_heading = ITEMS)]
    item_name: Vec<String>,

    /// The most units of an item for one buyer, or none
    #[arg(long, value_name = "SKU=N", value_parser = of_item::<OrNone<Count<1>>>, help_heading = ITEMS)]
    item_limit: Vec<(Sku, OrNone<Count<1>>)>,

    /// Take an item out of the sale
    #[arg(long, value_name = "SKU", help_heading = ITEMS)]
    remove_item: Vec<Sku>,

    /// "2027-01-01 10:00" with --time-zone, a time with an offset, or now. A new sale needs it
    #[arg(long, value_name = "TIME", help_heading = TERMS)]
    pub starts_at: Option<OrNone<When>>,

    /// The first moment at which the sale is over, written as for --starts-at
    #[arg(long, value_name = "TIME", help_heading = TERMS)]
    ends_at: Option<OrNone<When>>,

    /// The most units for one buyer, of all items together
    #[arg(long, visible_alias = "limit", value_name = "N", help_heading = TERMS)]
    limit_per_buyer: Option<OrNone<Count<1>>>,

    /// How long a winner has to pay, such as 10m. With none, an order is final at once
    #[arg(long, value_name = "LENGTH", help_heading = TERMS)]
    hold: Option<OrNone<Seconds>>,

    /// How long a buyer must wait between attempts at an item, such as 10s
    #[arg(long, value_name = "LENGTH", help_heading = TERMS)]
    cooldown: Option<OrNone<Seconds>>,
}

impl Flags {
    pub fn ends_now(&self) -> bool {
        matches!(self.ends_at, Some(OrNone(Some(When::Now))))
    }

    pub fn apply_to_rules(
        &self,
        terms: &mut Terms,
        zone: Option<&TimeZone>,
        now: Timestamp,
    ) -> Result<()> {
        let resolve = |when: Option<When>, flag| {
            when.map(|when| when.resolve(zone, now).context(flag)).transpose()
        };
        if self.ends_now() {
            terms.starts_at.take_if(|start| *start >= now);
        }
        if let Some(OrNone(when)) = self.starts_at {
            // With no start it is open at once, also if this clock is ahead of the server's.
            terms.starts_at =
                resolve(when.filter(|when| !matches!(when, When::Now)), "--starts-at")?;
        }
        if let Some(OrNone(when)) = self.ends_at {
            terms.ends_at = resolve(when, "--ends-at")?;
        }
        if let Some(OrNone(limit)) = self.limit_per_buyer {
            terms.limit_per_buyer = limit.map(|limit| limit.0);
        }
        for (given, term) in
            [(self.hold, &mut terms.hold_seconds), (self.cooldown, &mut terms.cooldown_seconds)]
        {
            if let Some(OrNone(length)) = given {
                *term = length.map(|length| length.0);
            }
        }
        ensure!(
            terms.starts_at.zip(terms.ends_at).is_none_or(|(start, end)| start < end),
            "the sale would not end after it starts; check --starts-at and --ends-at"
        );
        Ok(())
    }

    pub fn apply_to_items(&self, offers: &mut Offers) -> Result<()> {
        let unknown = |flag, sku: &dyn Display| format!("{flag}: the sale has no item `{sku}`");
        for (sku, Count(stock)) in &self.item {
            offer_of(offers, sku.as_str()).stock = *stock;
        }
        for pair in &self.item_name {
            // Both a SKU and a name may hold `=`.
            let mut splits = pair.match_indices('=').map(|(at, _)| (&pair[..at], &pair[at + 1..]));
            let (sku, name) =
                (splits.find(|(sku, _)| offers.contains_key(*sku))).with_context(|| {
                    format!("--item-name: `{pair}` is not one of the sale's SKUs, = and a name")
                })?;
            offers[sku].name = Some(name.to_owned()).filter(|name| !name.is_empty());
        }
        for (sku, OrNone(limit)) in &self.item_limit {
            let offer =
                offers.get_mut(sku.as_str()).with_context(|| unknown("--item-limit", sku))?;
            offer.limit_per_buyer = limit.map(|limit| limit.0);
        }
        for sku in &self.remove_item {
            offers.shift_remove(sku.as_str()).with_context(|| unknown("--remove-item", sku))?;
        }
        Ok(())
    }
}

/// It is added if it is new.
pub(super) fn offer_of<'a>(offers: &'a mut Offers, sku: &str) -> &'a mut Offer {
    offers.entry(sku.into()).or_insert_with(|| Offer { sku: sku.into(), ..Offer::default() })
}

fn of_item<T: FromStr<Err: Display>>(pair: &str) -> Result<(Sku, T)> {
    let (sku, value) =
        pair.rsplit_once('=').context("give a SKU, = and a number, such as runner-42=100")?;
    let sku = sku.parse().map_err(|cause| anyhow!("the SKU {cause}"))?;
    Ok((sku, value.parse().map_err(|cause| anyhow!("{cause}"))?))
}

#[derive(Clone, Copy)]
pub(super) struct OrNone<T>(Option<T>);

impl<T: FromStr> FromStr for OrNone<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        (!text.eq_ignore_ascii_case("none")).then(|| text.parse()).transpose().map(Self)
    }
}

#[derive(Clone, Copy)]
struct Count<const MIN: i64>(i64);

impl<const MIN: i64> FromStr for Count<MIN> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let count = text.parse().ok().filter(|count| (MIN..=Units::MAX.0).contains(count));
        count.map(Self).ok_or_else(|| format!("give a whole number from {MIN} to {}", Units::MAX))
    }
}
