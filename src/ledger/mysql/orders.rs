//! Lists a sale's orders, by the index that suits the filter.

use super::Connection;
use crate::{
    domain::{Order, SaleId},
    ledger::{
        OrderFilter, Page, Range,
        fault::Result,
        tables::{Sql, Value, columns::ORDER, sales},
    },
};

impl Connection {
    /// `None` if there is no such sale.
    pub async fn orders(
        &mut self,
        sale: SaleId,
        filter: OrderFilter,
        range: Range,
    ) -> Result<Option<Page<Order>>> {
        let Some((row, _)) = sales::find(self, &sale).await? else { return Ok(None) };
        let (key, after) = (row.key, range.after);
        let (index, rest) = match (filter.buyer.as_ref().map(Value::from), filter.status) {
            (Some(buyer), _) => (
                "by_buyer",
                &*format!(
                    "AND buyer = {buyer} AND (buyer_rank = 0 OR buyer_rank > {after}) ORDER BY buyer_rank"
                ),
            ),
            (None, Some(_)) => ("by_status", "ORDER BY number"),
            (None, None) => ("PRIMARY", "ORDER BY number"),
        };
        let status = filter.status.map(|status| format!("AND status = '{}'", status.as_str()));
        let select = format!(
            "SELECT {} FROM stockgate_orders o FORCE INDEX ({index})
             WHERE sale = {key} AND number > {after} {} {rest} LIMIT {}",
            *ORDER,
            status.unwrap_or_default(),
            range.rows_to_read()
        );
        let orders = self.all(&select, &[], |row| row.order()).await?;
        if !orders.is_empty() {
            self.will_report(row);
        }
        Ok(Some(range.page_of(orders, |order| order.number)))
    }
}
