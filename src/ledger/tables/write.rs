//! The parts of a [`WritePlan`] that every database stores with the same statements.
//!
//! Each function takes the plans of any number of sales, each with its sale's key.

use super::{
    Sql, Value,
    columns::{
        ITEM, ORDER_FIXED, ORDER_STATE, SALE, each, fixed_values, item_values, sale_values,
        state_values,
    },
    tickets,
};
use crate::{
    domain::{Order, Sale},
    ledger::{fault::Result, write_plan::WritePlan},
};

pub type Plans<'a> = [(i64, &'a WritePlan<'a>)];

/// Deletes, makes or edits the sale. Returns the key for the rest of the plan, if the sale exists.
pub async fn edit_sale(db: &mut impl Sql, plan: &WritePlan<'_>) -> Result<Option<i64>> {
    let mut key = plan.stored.map(|row| row.key);
    if let Some(deleted) = key.take_if(|_| plan.deletes) {
        // The sale's rows are purged later, a few at a time, so that other sales do not wait.
        db.execute("UPDATE stockgate_sales SET id = NULL WHERE sale = ?", &[deleted.into()])?;
    }
    let Some(sale) = plan.edited else { return Ok(key) };
    let key = if let Some(key) = key {
        update_sale(db, key, sale)?;
        key
    } else {
        // If two nodes make one sale, its unique name stops the second.
        let insert = format!("INSERT INTO stockgate_sales ({SALE}, id)");
        db.insert(&insert, std::iter::once(sale_values(sale).chain([plan.id.into()])), "")?;
        let select = "SELECT sale FROM stockgate_sales WHERE id = ?";
        db.one(select, &[plan.id.into()], |row| row.int()).await?
    };
    if plan.replaces_items {
        replace_items(db, key, sale)?;
    }
    Ok(Some(key))
}

pub(super) fn update_sale(db: &mut impl Sql, key: i64, sale: &Sale) -> Result<()> {
    let columns = each(SALE, |column| format!("{column} = ?"));
    let update = format!("UPDATE stockgate_sales SET {columns} WHERE sale = ?");
    db.execute(&update, &sale_values(sale).chain([key.into()]).collect::<Vec<_>>())
}

fn replace_items(db: &mut impl Sql, key: i64, sale: &Sale) -> Result<()> {
    db.execute("DELETE FROM stockgate_items WHERE sale = ?", &[key.into()])?;
    let rows = (sale.items.iter().zip(0..))
        .map(|((sku, item), position)| prefixed([key, position], item_values(sku, item)));
    db.insert(&format!("INSERT INTO stockgate_items (sale, position, {ITEM})"), rows, "")
}

/// Each database links an order to its buyer in a `buyer_column` of its own. `buyer_value` gives that
/// column's value from the order and the number of its buyer's first order.
pub fn insert_orders(
    db: &mut impl Sql,
    plans: &Plans<'_>,
    buyer_column: &str,
    buyer_value: fn(&Order, i64) -> i64,
) -> Result<()> {
    let rows = across(plans, |plan| &plan.new_orders).map(|(key, &(order, first_order))| {
        prefixed([key, buyer_value(order, first_order)], fixed_values(order))
            .chain(state_values(order))
    });
    let columns = format!("sale, {buyer_column}, {ORDER_FIXED}, {ORDER_STATE}");
    db.insert(&format!("INSERT INTO stockgate_orders ({columns})"), rows, "")
}

pub fn insert_events<S: Sql>(db: &mut S, plans: &Plans<'_>) -> Result<()> {
    fn row(key: i64, seq: i64, order: &Order) -> impl Iterator<Item = Value<'_>> {
        prefixed([key, seq, order.number], state_values(order))
    }
    let insert = format!("INSERT INTO stockgate_events (sale, seq, order_number, {ORDER_STATE})");
    let events = across(plans, |plan| &plan.events);
    db.insert(&insert, events.map(|(key, &(seq, order))| row(key, seq, order)), "")?;

    // An order that has changed before has a row for its first event already, which stays.
    let changes = across(plans, |plan| &plan.changed_orders);
    let first_events = changes.map(|(key, change)| row(key, change.old.number, change.old));
    db.insert(&insert, first_events, &format!("{} seq = seq", S::DIALECT.or_update))
}

pub fn remove_tickets(db: &mut impl Sql, plans: &Plans<'_>) -> Result<()> {
    across(plans, |plan| plan.redeemed).try_for_each(|(key, span)| tickets::remove(db, key, span))
}

/// One list of all the plans, each entry with its sale's key.
pub fn across<'a, T: 'a>(
    plans: &Plans<'a>,
    list: fn(&'a WritePlan<'a>) -> &'a [T],
) -> impl Iterator<Item = (i64, &'a T)> {
    plans.iter().flat_map(move |&(key, plan)| list(plan).iter().map(move |entry| (key, entry)))
}

fn prefixed<'a, const N: usize>(
    numbers: [i64; N],
    rest: impl IntoIterator<Item = Value<'a>>,
) -> impl Iterator<Item = Value<'a>> {
    numbers.map(Value::Int).into_iter().chain(rest)
}
