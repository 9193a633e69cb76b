//! Adds up the newest sales, and all undelivered webhooks.

use super::{
    fault::Result,
    link::Link,
    rows::{Cells, REST_OF_SALE, SALE},
    transaction,
};
use crate::{
    domain::{Levels, Units},
    ledger::overview::{Overview, WebhookCounts},
};

pub(super) async fn read(mut link: Link) -> Result<Overview> {
    let total = |of| format!("(SELECT SUM({of}) FROM stockgate_items i WHERE i.sale = s.sale)");
    let mut script = transaction::begin_snapshot();
    let sales = script.add(format_args!(
        "SELECT UTC_TIMESTAMP(6), s.id, {SALE}, {}
         FROM stockgate_sales s FORCE INDEX (PRIMARY) {REST_OF_SALE}
         WHERE s.id IS NOT NULL AND x.closed_at IS NULL AND (s.ends_at IS NULL
             OR s.ends_at > TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)))
         ORDER BY s.sale DESC LIMIT {}",
        ["i.stock - i.held - i.sold", "i.held", "i.sold"].map(total).join(", "),
        Overview::MAX_SALES
    ));
    let webhooks = script.add(WebhookCounts::SELECT);
    let mut replies = link.run(script).await?;
    transaction::roll_back(&mut link).await?;

    let sale = |mut row: Cells| {
        let (now, id, (_, sale)) = (row.time()?, row.value()?, row.sale()?);
        let mut units = || row.value().map(Units);
        Ok((id, sale.state(now), Levels { available: units()?, held: units()?, sold: units()? }))
    };
    let sales = replies.rows(sales).map(sale).collect::<Result<_>>()?;
    let mut counts = replies.row(webhooks)?;
    let webhooks = WebhookCounts {
        waiting: counts.value()?,
        unseen: counts.value()?,
        retrying: counts.value()?,
        given_up: counts.value()?,
    };
    Ok(Overview { sales, webhooks })
}
