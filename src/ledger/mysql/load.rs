//! Reads the rows that batches need. One statement for each table serves any number of sales.
//!
//! The replies to a packet come as one stream of rows. So each row begins with a letter for its
//! kind, and then with its sale.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use jiff::Timestamp;

use super::{Connection, script::Script};
use crate::{
    domain::{BuyerId, Needs, OrderId, SaleId},
    ledger::{
        fault::{Fault, Result},
        loaded::Loaded,
        tables::{
            Row, Value,
            columns::{BUYER, ITEM, ORDER, keyed_sale},
        },
    },
};

/// Gives the orders in `stockgate_orders o` their buyer's row, if there is one.
pub(super) const JOIN_BUYER: &str =
    "LEFT JOIN stockgate_buyers b ON b.sale = o.sale AND b.id = o.buyer";

/// What to do about the lock on each sale's row.
#[derive(Clone, Copy)]
pub enum Lock {
    None,
    Wait,
    /// A sale whose row is locked is read as if it did not exist.
    SkipLocked,
}

/// What is still to be read of one sale, and what has been read.
pub struct SaleRead<'a> {
    pub id: &'a SaleId,
    /// The key under which to look up. It is a guess until the sale's row has been read.
    pub key: Option<i64>,
    /// A lookup under the right key empties this.
    pub needs: Needs,
    /// A lookup under the right key empties this too, and puts those orders in `order_ids`.
    pub order_numbers: Option<RangeInclusive<i64>>,
    pub order_ids: Vec<OrderIds>,
    pub loaded: Loaded,
}

/// The ids of an order, with enough to tell it from any other order that has had its number.
#[derive(PartialEq)]
pub struct OrderIds {
    pub number: i64,
    pub id: OrderId,
    pub buyer: BuyerId,
    pub created_at: Timestamp,
}

impl Connection {
    /// Reads the sales' rows and the time, and in the same round trip does a [`Self::look_up`].
    pub async fn read_sales(&mut self, lock: Lock, reads: &mut [SaleRead<'_>]) -> Result<()> {
        let lock = match lock {
            Lock::None => "",
            Lock::Wait => "FOR UPDATE",
            Lock::SkipLocked => "FOR UPDATE SKIP LOCKED",
        };
        let select = format!(
            "SELECT 's', id, {} FROM stockgate_sales s FORCE INDEX (id) WHERE id",
            keyed_sale::<Self>()
        );
        self.script.add_in(
            &select,
            &reads.iter().map(|read| read.id.into()).collect::<Vec<_>>(),
            lock,
        );
        // A statement's time is that of its start, and the one above may have waited for a lock.
        self.script.add("SELECT 't', UTC_TIMESTAMP(6)");
        self.look_up(reads).await
    }

    /// Reads what each sale still needs. If none needs anything, this costs no round trip.
    pub async fn look_up(&mut self, reads: &mut [SaleRead<'_>]) -> Result<()> {
        add_lookups(&mut self.script, reads);
        let by_id: HashMap<_, _> =
            reads.iter().zip(0..).map(|(read, at)| (read.id.as_str(), at)).collect();
        let mut by_key: HashMap<_, _> = (reads.iter().zip(0..))
            .filter_map(|(read, at)| Some((read.right_key()?, at)))
            .collect();
        let add_row = |row: &mut Row<'_>| match row.optional_str()? {
            Some("s") => {
                let at: usize = by_id[row.optional_str()?.unwrap_or_default()];
                reads[at].loaded.add_sale(row)?;
                by_key.extend(reads[at].right_key().map(|key| (key, at)));
                Ok(())
            }
            Some("t") => {
                row.time().map(|now| reads.iter_mut().for_each(|read| read.loaded.facts.now = now))
            }
            kind => by_key.get(&row.int()?).map_or(Ok(()), |&at| reads[at].add(kind, row)),
        };
        self.send(add_row).await?;

        for read in reads {
            if read.right_key().is_some() {
                (read.needs, read.order_numbers) = (Needs::default(), None);
            }
            read.key = read.loaded.row.map(|row| row.key);
        }
        Ok(())
    }
}

impl SaleRead<'_> {
    /// The key, if the sale's row has been read and has it.
    fn right_key(&self) -> Option<i64> {
        self.key.filter(|&key| self.loaded.row.is_some_and(|row| row.key == key))
    }

    fn add(&mut self, kind: Option<&str>, row: &mut Row<'_>) -> Result<()> {
        match kind {
            Some("o") => return self.loaded.add_order(row),
            Some("b") => return self.loaded.add_buyer(row),
            Some("i") => return self.loaded.add_item(row),
            Some("c") => drop(self.loaded.facts.order_counts.insert(row.text()?, row.text()?)),
            Some("n") => {
                let (number, id, buyer) = (row.int()?, row.text()?, row.text()?);
                // Ignores rows that were read because another sale's guessed key is this sale's.
                if self.order_numbers.as_ref().is_some_and(|numbers| numbers.contains(&number)) {
                    self.order_ids.push(OrderIds { number, id, buyer, created_at: row.time()? });
                }
            }
            _ => return Err(Fault::damaged("a row is of no known kind")),
        }
        Ok(())
    }
}

/// Each query names its index, since statistics from before a rush would suggest a scan.
fn add_lookups(script: &mut Script, reads: &[SaleRead<'_>]) {
    let (order, keyed) = (&*ORDER, || reads.iter().filter_map(|read| Some((read.key?, read))));
    let orders = |index| format!("FROM stockgate_orders o FORCE INDEX ({index})");
    let items =
        format!("SELECT 'i', sale, {ITEM} FROM stockgate_items FORCE INDEX (PRIMARY) WHERE");

    let ids =
        keyed().flat_map(|(key, read)| read.needs.orders.iter().map(move |id| (key, id.into())));
    let select = format!("SELECT 'o', o.sale, {order} {} WHERE", orders("by_id"));
    script.add_by_sale(&select, ["o.sale", "o.id"], ids);

    let buyers =
        keyed().flat_map(|(key, read)| read.needs.buyers.iter().map(move |id| (key, id.into())));
    let select = format!(
        "SELECT 'b', o.sale, {BUYER} {} {JOIN_BUYER} WHERE o.buyer_rank = 0 AND",
        orders("by_buyer")
    );
    script.add_by_sale(&select, ["o.sale", "o.buyer"], buyers);

    let chosen = keyed().filter(|(_, read)| !read.needs.every_item);
    let skus =
        chosen.flat_map(|(key, read)| read.needs.skus.iter().map(move |sku| (key, sku.into())));
    script.add_by_sale(&items, ["sale", "sku"], skus);

    let mut ranges = Vec::new();
    for (key, SaleRead { needs, order_numbers, .. }) in keyed() {
        if needs.every_item {
            script.add(format!("{items} sale = {key} ORDER BY position"));
        }
        if needs.due_holds {
            script.add(format!(
                "SELECT 'o', o.sale, {order} {} WHERE o.sale = {key} AND o.status = 'held'
                 AND o.expires_at <= UTC_TIMESTAMP(6) ORDER BY o.expires_at LIMIT {}",
                orders("by_sale_expiry"),
                Needs::MAX_DUE_HOLDS
            ));
        }
        if !needs.counted_buyers.is_empty() {
            let select = format!(
                "SELECT 'c', sale, buyer, COUNT(*) {} WHERE sale = {key} AND buyer",
                orders("by_buyer")
            );
            let buyers = needs.counted_buyers.iter().map(Value::from).collect::<Vec<_>>();
            script.add_in(&select, &buyers, "GROUP BY sale, buyer");
        }
        if let Some(numbers) = order_numbers {
            ranges.push(format!(
                "sale = {key} AND number BETWEEN {} AND {}",
                numbers.start(),
                numbers.end()
            ));
        }
    }
    if !ranges.is_empty() {
        let (from, ranges) = (orders("PRIMARY"), ranges.join(" OR "));
        script.add(format!("SELECT 'n', sale, number, id, buyer, created_at {from} WHERE {ranges} ORDER BY sale, number"));
    }
}
