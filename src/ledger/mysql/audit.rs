//! Feeds a sale's rows to the auditor, in the snapshot that its caller has begun.

use super::{
    events,
    fault::Result,
    link::Link,
    load::{BUYER_OF_ORDER, HOLDINGS},
    rows::{Cells, ORDER},
};
use crate::{
    domain::{Basket, BuyerId, Sale},
    ledger::{Range, audit::Auditor},
};

const EVENTS_A_PAGE: u16 = 4096;

pub(super) async fn audit(link: &mut Link, key: i64, sale: Sale) -> Result<Vec<String>> {
    let mut auditor = Auditor::new(sale);
    let mut range = Range { after: 0, limit: EVENTS_A_PAGE };
    loop {
        let page = events::outline(link, key, range).await?;
        let Some(&(last, _)) = page.last() else { break };
        range.after = last;
        for (seq, (order_number, status)) in page {
            auditor.event(seq, order_number, status);
        }
    }

    let orders = format!(
        "SELECT {ORDER}, o.buyer_rank, {HOLDINGS} FROM stockgate_orders o FORCE INDEX (by_buyer)
         {BUYER_OF_ORDER} AND o.buyer_rank = 0
         WHERE o.sale = {key} ORDER BY o.buyer, o.buyer_rank"
    );
    let mut open: Option<(BuyerId, Basket)> = None;
    let order = |mut row: Cells| {
        let (order, rank) = (row.order()?, row.value::<i64>()?);
        let is_first = open.as_ref().is_none_or(|(buyer, _)| *buyer != order.buyer);
        if is_first
            && let Some((buyer, stored)) = open.replace((order.buyer.clone(), row.basket()?))
        {
            auditor.close_buyer(&buyer, &stored);
        }
        if rank != if is_first { 0 } else { order.number } {
            auditor.report(format!("order `{}` has the wrong buyer_rank", order.id));
        }
        auditor.order(&order);
        Ok(())
    };
    link.stream(&orders, order).await?;
    if let Some((buyer, stored)) = open {
        auditor.close_buyer(&buyer, &stored);
    }

    let buyers = format!(
        "SELECT b.id, o.number FROM stockgate_buyers b
         LEFT JOIN stockgate_orders o FORCE INDEX (by_buyer)
             ON o.sale = b.sale AND o.buyer = b.id AND o.buyer_rank = 0
         WHERE b.sale = {key}"
    );
    let buyer = |mut row: Cells| {
        if let (buyer, None) = (row.value::<BuyerId>()?, row.optional::<i64>()?) {
            auditor.report(format!("buyer `{buyer}` has totals, and no first order"));
        }
        Ok(())
    };
    link.stream(&buyers, buyer).await?;
    Ok(auditor.finish())
}
