//! Writes the rows of any number of [`WritePlan`]s, once a guard has raised their sales' versions.
//!
//! A statement fails, or misses its condition, if another writer has made or changed one of the
//! plan's orders or buyers since they were read. The conditional guard relies on that.

use foldhash::HashMap;

use super::Connection;
use crate::ledger::{
    fault::Result,
    tables::{
        Sql, Value,
        columns::{ORDER_STATE, each},
        write::{self, Plans, across},
    },
    write_plan::{CountChange, WritePlan},
};

impl Connection {
    pub async fn store(&mut self, plans: &[WritePlan<'_>]) -> Result<()> {
        let mut keyed = Vec::new();
        for plan in plans {
            keyed.extend(write::edit_sale(self, plan).await?.map(|key| (key, plan)));
        }
        self.update_counts(&keyed);
        write::insert_events(self, &keyed)?;
        // The rank is 0 for a first order, so a unique key lets each buyer have only one of those.
        write::insert_orders(self, &keyed, "buyer_rank", |order, first_order| {
            if order.number == first_order { 0 } else { order.number }
        })?;
        self.update_orders(&keyed);
        self.replace_buyers(&keyed)?;
        write::remove_tickets(self, &keyed)
    }

    /// Items that change alike share a statement, so a wide catalogue takes few.
    pub(super) fn update_counts(&mut self, plans: &Plans<'_>) {
        let mut alike = HashMap::<_, Vec<_>>::default();
        for (key, &(sku, change)) in across(plans, |plan| &plan.counts) {
            alike.entry(change).or_default().push((key, Value::from(sku)));
        }
        for (CountChange { held, sold, if_available }, items) in alike {
            let update = format!(
                "UPDATE stockgate_items FORCE INDEX (PRIMARY)
                 SET held = held + {held}, sold = sold + {sold} WHERE"
            );
            let Some(needed) = if_available else {
                self.script.add_by_sale(&update, ["sale", "sku"], items.into_iter());
                continue;
            };
            let update = format!(
                "{update} stock - held - sold >= {needed} AND held + {held} >= 0 AND sold + {sold} >= 0 AND"
            );
            self.script.must_match(items.len(), |script| {
                script.add_by_sale(&update, ["sale", "sku"], items.into_iter());
            });
        }
    }

    /// Copies each order's last event into its row, if its status is still as it was read.
    fn update_orders(&mut self, plans: &Plans<'_>) {
        let mut by_old_status = HashMap::<_, Vec<_>>::default();
        for (key, change) in across(plans, |plan| &plan.changed_orders) {
            by_old_status
                .entry(change.old.status.as_str())
                .or_default()
                .push((key, change.seq.into()));
        }
        for (old_status, seqs) in by_old_status {
            let update = format!(
                "UPDATE stockgate_events e FORCE INDEX (PRIMARY)
                 STRAIGHT_JOIN stockgate_orders o FORCE INDEX (PRIMARY)
                     ON o.sale = e.sale AND o.number = e.order_number
                 SET {} WHERE o.status = '{old_status}' AND",
                each(ORDER_STATE, |column| format!("o.{column} = e.{column}"))
            );
            self.script.must_match(seqs.len(), |script| {
                script.add_by_sale(&update, ["e.sale", "e.seq"], seqs.into_iter());
            });
        }
    }

    /// The DELETE spares a row that another writer has made since the read. That row stops the INSERT.
    fn replace_buyers(&mut self, plans: &Plans<'_>) -> Result<()> {
        for &(key, plan) in plans.iter().filter(|(_, plan)| !plan.buyers.is_empty()) {
            let read_at = plan.stored.map_or(0, |row| row.version);
            let delete = format!(
                "DELETE FROM stockgate_buyers WHERE sale = {key} AND version <= {read_at} AND id"
            );
            self.script.add_in(
                &delete,
                &plan.buyers.iter().map(|&(id, ..)| id.into()).collect::<Vec<_>>(),
                "",
            );
        }
        let rows = plans.iter().flat_map(|&(key, plan)| {
            let buyers = plan.buyers.iter();
            buyers.map(move |&(id, _, holdings)| {
                [key.into(), id.into(), plan.version.into(), holdings.into()]
            })
        });
        self.insert("INSERT INTO stockgate_buyers", rows, "")
    }
}
