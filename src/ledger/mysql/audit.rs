//! Feeds a sale's orders to the auditor, and checks what only MySQL's tables can get wrong.

use super::{Connection, load::JOIN_BUYER};
use crate::{
    domain::{BuyerId, SaleId},
    ledger::{
        fault::Result,
        tables::{
            Row, Sql,
            columns::{BUYER, ORDER},
            events,
        },
    },
};

impl Connection {
    pub async fn audit(&mut self, sale: SaleId) -> Result<Option<Vec<String>>> {
        let Some((key, mut auditor)) = events::begin_audit(self, &sale).await? else {
            return Ok(None);
        };
        let orders = format!(
            "SELECT {}, o.buyer_rank, {BUYER} FROM stockgate_orders o FORCE INDEX (by_buyer)
             {JOIN_BUYER} AND o.buyer_rank = 0 WHERE o.sale = {key} ORDER BY o.buyer, o.buyer_rank",
            *ORDER
        );
        let count_order = |row: &mut Row<'_>| {
            let (order, rank) = (row.order()?, row.int()?);
            let is_first = auditor.buyer() != Some(&order.buyer);
            if is_first {
                let (buyer, _, holdings) = row.buyer()?;
                auditor.begin_buyer(buyer, holdings);
            }
            if rank != if is_first { 0 } else { order.number } {
                auditor.report(format!("order `{}` has the wrong buyer_rank", order.id));
            }
            auditor.order(&order);
            Ok(())
        };
        self.for_each(&orders, &[], count_order).await?;

        // Every row is sent, since a long search that finds nothing would look like a dead server.
        let buyers = format!(
            "SELECT b.id, o.number FROM stockgate_buyers b
             LEFT JOIN stockgate_orders o FORCE INDEX (by_buyer)
                 ON o.sale = b.sale AND o.buyer = b.id AND o.buyer_rank = 0
             WHERE b.sale = {key}"
        );
        let check_buyer = |row: &mut Row<'_>| {
            if let (buyer, None) = (row.text::<BuyerId>()?, row.optional_int()?) {
                auditor.report(format!("buyer `{buyer}` has totals, and no first order"));
            }
            Ok(())
        };
        self.for_each(&buyers, &[], check_buyer).await?;
        Ok(Some(auditor.finish()))
    }
}
