//! A flag for every term of a sale, and the patch that the flags make.

use std::{fmt::Display, str::FromStr};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::{SignedDuration, Timestamp, tz::TimeZone};

use super::times::{Seconds, When};
use crate::domain::{Change, Patch, Rules, RulesPatch, Sku, Terms, Units};

pub(super) const ITEMS: &str = "Items";
const TERMS: &str = "Terms (`none` removes one)";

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
    pub fn ends_at_is_given(&self) -> bool {
        matches!(self.ends_at, Some(OrNone(Some(_))))
    }

    fn ends_now(&self) -> bool {
        matches!(self.ends_at, Some(OrNone(Some(When::Now))))
    }

    pub fn rules(
        &self,
        old: &Rules,
        zone: Option<&TimeZone>,
        now: Timestamp,
    ) -> Result<RulesPatch> {
        let time = |given: Option<OrNone<When>>, flag| -> Result<_> {
            let Some(OrNone(when)) = given else { return Ok(Change::LeftOut) };
            Ok(when.map(|when| when.resolve(zone, now).context(flag)).transpose()?.into())
        };
        let starts_at = match self.starts_at {
            // A sale with no start opens at once, even if this clock is ahead of the server's.
            Some(OrNone(Some(When::Now))) => Change::Remove,
            None if self.ends_now() && old.starts_at >= Some(now) => Change::Remove,
            given => time(given, "--starts-at")?,
        };
        let length = |Seconds(seconds)| SignedDuration::from_secs(seconds);
        let rules = RulesPatch {
            starts_at,
            ends_at: time(self.ends_at, "--ends-at")?,
            limit_per_buyer: change(self.limit_per_buyer).map(Count::units),
            hold: change(self.hold).map(length),
            cooldown: change(self.cooldown).map(length),
        };
        ensure!(
            rules.apply(old).ends_after_start(),
            "the sale would not end after it starts; check --starts-at and --ends-at"
        );
        Ok(rules)
    }

    /// Adds the item flags to `patch`, which may already hold a stock file's items.
    pub fn add_items(&self, patch: &mut Patch, old: &Terms) -> Result<()> {
        let has = |patch: &Patch, sku: &Sku| {
            patch.items.contains_key(sku)
                || (!patch.removes_other_items && old.offers.contains_key(sku))
        };
        for (sku, stock) in &self.item {
            patch.items.entry(sku.clone()).or_default().stock = Some(stock.units());
        }
        for pair in &self.item_name {
            // Both a SKU and a name may hold `=`.
            let mut splits = (pair.match_indices('='))
                .filter_map(|(at, _)| Some((pair[..at].parse().ok()?, &pair[at + 1..])));
            let (sku, name) = splits.find(|(sku, _)| has(patch, sku)).with_context(|| {
                format!("--item-name: `{pair}` is not one of the sale's SKUs, = and a name")
            })?;
            let name = Some(name.to_owned()).filter(|name| !name.is_empty());
            patch.items.entry(sku).or_default().name = name.into();
        }
        for (sku, OrNone(limit)) in &self.item_limit {
            ensure!(has(patch, sku), "--item-limit: the sale has no item `{sku}`");
            patch.items.entry(sku.clone()).or_default().limit_per_buyer =
                limit.map(Count::units).into();
        }
        for sku in &self.remove_item {
            ensure!(has(patch, sku), "--remove-item: the sale has no item `{sku}`");
            patch.items.shift_remove(sku);
            patch.removed_items.insert(sku.clone());
        }
        Ok(())
    }

    /// Whether the operator has typed this item's total, or its removal.
    pub fn sets_total_of(&self, sku: &Sku) -> bool {
        self.item.iter().any(|(given, _)| given == sku) || self.remove_item.contains(sku)
    }
}

fn change<T>(given: Option<OrNone<T>>) -> Change<T> {
    given.map_or(Change::LeftOut, |OrNone(value)| value.into())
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

impl<const MIN: i64> Count<MIN> {
    fn units(self) -> Units {
        Units(self.0)
    }
}

impl<const MIN: i64> FromStr for Count<MIN> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.starts_with('+') {
            return Err("give the new total, and not what to add".into());
        }
        let count = text.parse().ok().filter(|count| (MIN..=Units::MAX.0).contains(count));
        count.map(Self).ok_or_else(|| format!("give a whole number from {MIN} to {}", Units::MAX))
    }
}
