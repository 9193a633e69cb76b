//! Writes the rows of a [`WritePlan`].

use rusqlite::{Connection, params_from_iter};

use super::{id_index::IdIndex, sql::run_now};
use crate::ledger::{
    fault::Result,
    tables::{
        Sql, Value,
        columns::{ORDER_STATE, each, state_values},
        write,
    },
    write_plan::{ChangedOrder, WritePlan},
};

pub(super) fn store(mut db: &Connection, ids: &mut IdIndex, plan: &WritePlan<'_>) -> Result<()> {
    let Some(key) = run_now(write::edit_sale(&mut db, plan))? else { return Ok(()) };
    let plans = &[(key, plan)];
    let update = "UPDATE stockgate_sales SET last_seq = ? WHERE sale = ?";
    db.prepare_cached(update)?.execute((plan.last_seq, key))?;
    let update =
        "UPDATE stockgate_items SET held = held + ?, sold = sold + ? WHERE sale = ? AND sku = ?";
    let mut update = db.prepare_cached(update)?;
    for (sku, change) in &plan.counts {
        update.execute((change.held.0, change.sold.0, key, sku.as_str()))?;
    }

    write::insert_events(&mut db, plans)?;
    write::insert_orders(&mut db, plans, "buyer_number", |_, first_order| first_order)?;
    for &(order, first_order) in &plan.new_orders {
        ids.add_order(key, order.id.as_str(), order.buyer.as_str(), order.number, first_order);
    }
    update_orders(db, key, &plan.changed_orders)?;

    let buyers = (plan.buyers.iter())
        .map(|&(id, number, holdings)| [key.into(), number.into(), id.into(), holdings.into()]);
    db.insert(
        "INSERT INTO stockgate_buyers",
        buyers,
        "ON CONFLICT DO UPDATE SET holdings = excluded.holdings",
    )?;
    write::remove_tickets(&mut db, plans)
}

fn update_orders(db: &Connection, key: i64, changes: &[ChangedOrder<'_>]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let state = each(ORDER_STATE, |column| format!("{column} = ?"));
    let mut update = db.prepare_cached(&format!(
        "UPDATE stockgate_orders SET {state} WHERE sale = ? AND number = ?"
    ))?;
    for ChangedOrder { new, .. } in changes {
        let place = [key, new.number].map(Value::Int);
        update.execute(params_from_iter(state_values(new).iter().chain(&place)))?;
    }
    Ok(())
}
