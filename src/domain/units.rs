//! Counts of goods.

use std::{fmt, iter::Sum, ops};

use smallvec::SmallVec;

use super::{Invalid, Sku};

/// The count is signed, so that a tampered ledger fails the database's checks instead of wrapping
/// around.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Units(pub i64);

impl Units {
    pub const ZERO: Self = Self(0);
    /// The largest stock, quantity or limit.
    pub const MAX: Self = Self(1_000_000_000);
}

impl ops::Add for Units {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl ops::AddAssign for Units {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl ops::Sub for Units {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Sum for Units {
    fn sum<I: Iterator<Item = Self>>(units: I) -> Self {
        units.fold(Self::ZERO, ops::Add::add)
    }
}

impl fmt::Display for Units {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Units by SKU: an order's lines, or all that one buyer has.
///
/// Sorted and free of zeros, so that baskets with the same goods are equal.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Basket(SmallVec<[(Sku, Units); 1]>);

impl Basket {
    pub const EMPTY: Self = Self(SmallVec::new_const());
    pub const MAX_ORDER_LINES: usize = 100;

    /// Adds up the lines of an order, each of which has a positive quantity.
    pub fn of_order(lines: impl ExactSizeIterator<Item = (Sku, Units)>) -> Result<Self, Invalid> {
        let most = Self::MAX_ORDER_LINES;
        if !(1..=most).contains(&lines.len()) {
            return Err(Invalid(format!("must have 1 to {most} lines")));
        }
        let basket: Self = lines.collect();
        if let Some((sku, _)) = basket.iter().find(|&(_, units)| units > Units::MAX) {
            let most = Units::MAX;
            return Err(Invalid(format!("the quantities of `{sku}` add up to more than {most}")));
        }
        Ok(basket)
    }

    pub fn add(&mut self, sku: &Sku, units: Units) {
        let at = self.find(sku).unwrap_or_else(|at| {
            self.0.insert(at, (sku.clone(), Units::ZERO));
            at
        });
        self.0[at].1 += units;
        if self.0[at].1 == Units::ZERO {
            self.0.remove(at);
        }
    }

    pub fn get(&self, sku: &Sku) -> Units {
        self.find(sku).map_or(Units::ZERO, |at| self.0[at].1)
    }

    pub fn total(&self) -> Units {
        self.iter().map(|(_, units)| units).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Sku, Units)> {
        self.0.iter().map(|(sku, units)| (sku, *units))
    }

    fn find(&self, sku: &Sku) -> Result<usize, usize> {
        self.0.binary_search_by(|(own, _)| own.cmp(sku))
    }
}

impl FromIterator<(Sku, Units)> for Basket {
    fn from_iter<I: IntoIterator<Item = (Sku, Units)>>(lines: I) -> Self {
        let mut basket = Self::default();
        for (sku, units) in lines {
            basket.add(&sku, units);
        }
        basket
    }
}
