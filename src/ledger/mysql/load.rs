//! Reads the facts that a batch needs.

use std::sync::Arc;

use foldhash::HashSet;

use super::{
    fault::Result,
    link::Link,
    literals::Text,
    roll::{CROWD, ENTRY, Rolls},
    rows::{ITEM, ORDER, REST_OF_SALE, SALE, SaleRow},
    script::{Replies, Script, Step},
    transaction,
};
use crate::domain::{BuyerId, Facts, Needs, OrderId, SaleId, Sku};

/// Joined to `stockgate_orders o`, it gives a buyer's first order their [`HOLDINGS`].
pub(super) const BUYER_OF_ORDER: &str =
    "LEFT JOIN stockgate_buyers b ON b.sale = o.sale AND b.id = o.buyer";
pub(super) const HOLDINGS: &str = "COALESCE(b.holdings, IF(o.status = 'rejected', '{}', o.items))";

/// Some facts, and the row of the sale as they found it.
pub(super) struct Reading {
    pub row: Option<SaleRow>,
    pub facts: Facts,
}

impl Reading {
    /// The sale's row, if it has read orders that will be told to someone.
    pub fn told_of(&self) -> Option<SaleRow> {
        self.row.filter(|_| !self.facts.orders.is_empty())
    }
}

/// Takes no lock. The snapshot stays open.
pub(super) async fn from_snapshot(
    link: &mut Link,
    rolls: &Rolls,
    sale: &SaleId,
    needs: &Needs,
) -> Result<Reading> {
    read(link, rolls, transaction::begin_snapshot(), "", sale, needs).await
}

/// Begins a write, and locks the sale's row first. Every writer takes that lock, so what is read
/// stays true until the transaction ends.
pub(super) async fn under_lock(
    link: &mut Link,
    rolls: &Rolls,
    sale: &SaleId,
    needs: &Needs,
) -> Result<Reading> {
    read(link, rolls, transaction::begin_write(), "FOR UPDATE", sale, needs).await
}

/// One round trip, unless its replies show that more must be looked up.
async fn read(
    link: &mut Link,
    rolls: &Rolls,
    mut script: Script,
    lock: &str,
    sale: &SaleId,
    needs: &Needs,
) -> Result<Reading> {
    let id = Text(sale.as_str());
    let sale_step = script.add(format_args!(
        "SELECT {SALE} FROM stockgate_sales s {REST_OF_SALE} WHERE s.id = {id} {lock}"
    ));
    // A statement's time is that of its start, and the one above may have waited.
    let time_step = script.add("SELECT UTC_TIMESTAMP(6)");
    let roll = (needs.orders.len() >= CROWD).then(|| rolls.borrow(sale)).flatten();
    let roll = roll.map(|roll| (add_tail(&mut script, sale, roll.tail(needs)), roll));
    let mut first = Needs { counted_buyers: HashSet::default(), ..needs.clone() };
    let mut put_off =
        take_names(&mut first, |name| roll.as_ref().is_some_and(|(_, roll)| !roll.may_have(name)));
    let lookups = Lookups::add(&mut script, sale, &first);
    let mut replies = link.run(script).await?;

    let mut facts = Facts { now: replies.row(time_step)?.time()?, ..Facts::default() };
    let Some(mut found) = replies.rows(sale_step).next() else {
        return Ok(Reading { row: None, facts });
    };
    let (row, found) = found.sale()?;
    facts.sale = Some(found);
    lookups.take(&mut replies, &mut facts)?;

    if let Some((tail, mut roll)) = roll {
        let is_whole = roll.catch_up((row, facts.now), replies.rows(tail), roll.tail(needs).1)?;
        take_names(&mut put_off, |name| is_whole && !roll.may_have(name));
        rolls.give_back(sale, roll);
    }
    let mut readings = [Unfinished { sale, needs, row, facts, rest: put_off }];
    finish(link, &mut readings).await?;
    let [Unfinished { facts, .. }] = readings;
    Ok(Reading { row: Some(row), facts })
}

pub(super) fn add_tail(script: &mut Script, sale: &SaleId, (first, limit): (i64, usize)) -> Step {
    script.add(format_args!(
        "SELECT {ENTRY} {} WHERE o.number >= {first} ORDER BY o.number LIMIT {limit}",
        from_orders(sale, "PRIMARY")
    ))
}

/// Moves the chosen orders and buyers out of `needs`.
pub(super) fn take_names(needs: &mut Needs, is_chosen: impl Fn(&str) -> bool) -> Needs {
    Needs {
        orders: needs.orders.extract_if(.., |id| is_chosen(id.as_str())).collect(),
        buyers: needs.buyers.extract_if(|id| is_chosen(id.as_str())).collect(),
        ..Needs::default()
    }
}

/// The reading of a sale that exists, with `rest` of its `needs` still to be looked up.
pub(super) struct Unfinished<'a> {
    pub sale: &'a SaleId,
    pub needs: &'a Needs,
    pub row: SaleRow,
    pub facts: Facts,
    pub rest: Needs,
}

/// Looks up the rest, and then what that names. A crowd of strangers needs neither.
pub(super) async fn finish(link: &mut Link, readings: &mut [Unfinished<'_>]) -> Result<()> {
    look_up(link, readings).await?;
    for Unfinished { needs, facts, rest, .. } in &mut *readings {
        // A new buyer has nothing to count.
        let known = needs.counted_buyers.iter().filter(|buyer| facts.holdings.contains_key(*buyer));
        *rest = Needs { counted_buyers: known.cloned().collect(), ..Needs::default() };
        facts.orders.values().for_each(|order| rest.add_order(order));
        rest.buyers.retain(|buyer| !needs.buyers.contains(buyer));
        rest.skus.retain(|sku| !needs.every_item && !needs.skus.contains(sku));
    }
    look_up(link, readings).await
}

async fn look_up(link: &mut Link, readings: &mut [Unfinished<'_>]) -> Result<()> {
    let mut script = Script::default();
    let add = |reading: &Unfinished<'_>| {
        (reading.rest != Needs::default())
            .then(|| Lookups::add(&mut script, reading.sale, &reading.rest))
    };
    let lookups: Vec<_> = readings.iter().map(add).collect();
    let mut replies = link.run(script).await?;
    for (reading, lookups) in readings.iter_mut().zip(lookups) {
        lookups.map(|lookups| lookups.take(&mut replies, &mut reading.facts)).transpose()?;
    }
    Ok(())
}

/// Names the index: statistics from before a rush would suggest a scan.
fn from_orders(sale: &SaleId, index: &str) -> String {
    format!(
        "FROM stockgate_sales s STRAIGHT_JOIN stockgate_orders o FORCE INDEX ({index})
         ON s.id = {} AND o.sale = s.sale",
        Text(sale.as_str())
    )
}

struct Lookups {
    orders: Step,
    due_holds: Option<Step>,
    buyers: Step,
    order_counts: Step,
    items: Step,
}

impl Lookups {
    fn add(script: &mut Script, sale: &SaleId, needs: &Needs) -> Self {
        let orders = script.add_list(
            format_args!("SELECT {ORDER} {} WHERE o.id IN (", from_orders(sale, "by_id")),
            needs.orders.iter().map(OrderId::as_str).map(Text),
            ")",
        );
        let due_holds = needs.due_holds.then(|| {
            script.add(format_args!(
                "SELECT {ORDER} {} WHERE o.status = 'held' AND o.expires_at <= UTC_TIMESTAMP(6)
                 ORDER BY o.expires_at LIMIT {}",
                from_orders(sale, "by_expiry"),
                Needs::MAX_DUE_HOLDS
            ))
        });
        let buyers = script.add_list(
            format_args!(
                "SELECT o.buyer, {HOLDINGS} {} {BUYER_OF_ORDER}
                 WHERE o.buyer_rank = 0 AND o.buyer IN (",
                from_orders(sale, "by_buyer")
            ),
            needs.buyers.iter().map(BuyerId::as_str).map(Text),
            ")",
        );
        let order_counts = script.add_list(
            format_args!(
                "SELECT o.buyer, COUNT(*) {} WHERE o.buyer IN (",
                from_orders(sale, "by_buyer")
            ),
            needs.counted_buyers.iter().map(BuyerId::as_str).map(Text),
            ") GROUP BY o.buyer",
        );
        let items = format!(
            "SELECT {ITEM} FROM stockgate_sales s STRAIGHT_JOIN stockgate_items i
             WHERE s.id = {} AND i.sale = s.sale",
            Text(sale.as_str())
        );
        let items = if needs.every_item {
            script.add(format_args!("{items} ORDER BY i.position"))
        } else {
            let skus = needs.skus.iter().map(Sku::as_str).map(Text);
            script.add_list(format_args!("{items} AND i.sku IN ("), skus, ")")
        };
        Self { orders, due_holds, buyers, order_counts, items }
    }

    fn take(self, replies: &mut Replies, facts: &mut Facts) -> Result<()> {
        for step in std::iter::once(self.orders).chain(self.due_holds) {
            for mut row in replies.rows(step) {
                let order = row.order()?;
                facts.orders.insert(order.id.clone(), Arc::new(order));
            }
        }
        for mut row in replies.rows(self.buyers) {
            facts.holdings.insert(row.value()?, row.basket()?);
        }
        for mut row in replies.rows(self.order_counts) {
            facts.order_counts.insert(row.value()?, row.value()?);
        }
        let items = &mut facts.sale.as_mut().expect("lookups are of a sale").items;
        for mut row in replies.rows(self.items) {
            items.extend([row.item()?]);
        }
        Ok(())
    }
}
