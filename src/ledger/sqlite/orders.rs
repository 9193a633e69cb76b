//! Lists a sale's orders, by the index that suits the filter.

use rusqlite::Connection;

use super::load::LATER_ORDERS;
use crate::{
    domain::{Order, Status},
    ledger::{
        Page, Range,
        fault::Result,
        tables::{Sql, columns::ORDER},
    },
};

/// `buyer` is the number of the buyer's first order.
pub(super) async fn page(
    mut db: &Connection,
    key: i64,
    buyer: Option<i64>,
    status: Option<Status>,
    range: Range,
) -> Result<Page<Order>> {
    let (order, wanted) = (&*ORDER, "status = coalesce(?3, status) AND number > ?4");
    let from = match (buyer, status) {
        (Some(_), _) => &format!(
            "FROM stockgate_orders o WHERE sale = ?1 AND number = ?2 AND {wanted}
             UNION ALL SELECT {order} {LATER_ORDERS}"
        ),
        (None, None | Some(Status::Confirmed)) => "FROM stockgate_orders o WHERE sale = ?1",
        (None, Some(_)) => {
            "FROM stockgate_orders o INDEXED BY stockgate_unconfirmed_orders
             WHERE sale = ?1 AND status = ?3 AND status <> 'confirmed'"
        }
    };
    let select =
        format!("SELECT {order} {from} AND {wanted} ORDER BY 1 LIMIT {}", range.rows_to_read());
    let values = [key.into(), buyer.into(), status.map(Status::as_str).into(), range.after.into()];
    Ok(range.page_of(db.all(&select, &values, |row| row.order()).await?, |order| order.number))
}
