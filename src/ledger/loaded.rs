//! Turns rows into [`Facts`], in the same way for every database.
//!
//! A loader adds the sale's row, then the rows that a batch's [`Needs`] name, and then the rows that
//! `further_needs` names.

use std::sync::Arc;

use foldhash::HashMap;

use super::{fault::Result, tables::Row};
use crate::domain::{Basket, BuyerId, Facts, Needs, Status};

/// A sale's row in `stockgate_sales`, as of one write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SaleRow {
    /// Identifies the sale in every table. A later sale of the same name has a different key.
    pub key: i64,
    /// On a server, every write to the sale raises this. On SQLite it is always 0.
    pub version: i64,
}

/// Some facts, and the rows that they came from.
#[derive(Debug, Default)]
pub struct Loaded {
    pub facts: Facts,
    /// `None` if there is no such sale.
    pub row: Option<SaleRow>,
    /// The number of the first order of each buyer in `facts`.
    pub first_orders: HashMap<BuyerId, i64>,
}

/// The holdings of a buyer who has no row in `stockgate_buyers`, from their first order.
pub(super) fn implied_holdings(status: Status, lines: &Basket) -> &Basket {
    static NOTHING: Basket = Basket::EMPTY;
    if status.has_units() { lines } else { &NOTHING }
}

impl Loaded {
    pub(super) fn add_sale(&mut self, row: &mut Row<'_>) -> Result<()> {
        (self.row, self.facts.sale) = Some(row.sale()?).unzip();
        Ok(())
    }

    pub(super) fn add_item(&mut self, row: &mut Row<'_>) -> Result<()> {
        self.facts.sale.as_mut().expect("the sale is added first").items.extend([row.item()?]);
        Ok(())
    }

    pub(super) fn add_order(&mut self, row: &mut Row<'_>) -> Result<()> {
        let order = row.order()?;
        self.facts.orders.insert(order.id.clone(), Arc::new(order));
        Ok(())
    }

    pub(super) fn add_buyer(&mut self, row: &mut Row<'_>) -> Result<()> {
        let (buyer, first_order, holdings) = row.buyer()?;
        self.first_orders.insert(buyer.clone(), first_order);
        self.facts.holdings.insert(buyer, holdings);
        Ok(())
    }

    /// What remains to be read once the orders, buyers and items of `needs` are added: the buyers
    /// and items of the orders that were found, and the order counts of the buyers that were found.
    pub(super) fn further_needs(&self, needs: &Needs) -> Needs {
        let found = needs.counted_buyers.iter().filter(|id| self.first_orders.contains_key(*id));
        let mut further = Needs { counted_buyers: found.cloned().collect(), ..Needs::default() };
        for order in self.facts.orders.values() {
            if !needs.buyers.contains(&order.buyer) {
                further.buyers.insert(order.buyer.clone());
            }
            let skus = order.lines.iter().map(|(sku, _)| sku);
            further.skus.extend(
                skus.filter(|sku| !needs.every_item && !needs.skus.contains(*sku)).cloned(),
            );
        }
        further
    }
}
