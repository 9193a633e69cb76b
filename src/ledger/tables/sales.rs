//! Finds and lists sales.

use super::{
    Dialect, Row, Sql, Value,
    columns::{ITEM, keyed_sale},
    webhooks,
};
use crate::{
    domain::{Levels, Sale, SaleId, SaleReport, Terms, Units},
    ledger::{Page, Range, fault::Result, loaded::SaleRow, overview::Overview},
};

/// The sale comes without its items.
pub async fn find<S: Sql>(db: &mut S, id: &SaleId) -> Result<Option<(SaleRow, Sale)>> {
    let select = format!("SELECT {} FROM stockgate_sales s WHERE id = ?", keyed_sale::<S>());
    db.all(&select, &[id.into()], |row| row.sale()).await.map(|mut found| found.pop())
}

/// Every sale, without its items. A sale whose row is damaged sells nothing, and is left out.
pub async fn all<S: Sql>(db: &mut S) -> Result<Vec<(SaleId, SaleRow, Sale)>> {
    let select =
        format!("SELECT id, {} FROM stockgate_sales s WHERE id IS NOT NULL", keyed_sale::<S>());
    let read = |row: &mut Row<'_>| {
        let id: SaleId = row.text()?;
        let sale = row.sale().inspect_err(|fault| tracing::error!(sale = %id, "{fault}"));
        Ok(sale.ok().map(|(row, sale)| (id, row, sale)))
    };
    Ok(db.all(&select, &[], read).await?.into_iter().flatten().collect())
}

pub async fn find_with_items(db: &mut impl Sql, id: &SaleId) -> Result<Option<(SaleRow, Sale)>> {
    let Some((row, sale)) = find(db, id).await? else { return Ok(None) };
    Ok(Some((row, with_items(db, row.key, sale).await?)))
}

/// Gives the sale all its items, in the shop's order.
async fn with_items(db: &mut impl Sql, key: i64, sale: Sale) -> Result<Sale> {
    let select = format!("SELECT {ITEM} FROM stockgate_items WHERE sale = ? ORDER BY position");
    let items = db.all(&select, &[key.into()], |row| row.item()).await?;
    Ok(Sale { items: items.into_iter().collect(), ..sale })
}

pub async fn list<S: Sql>(db: &mut S, range: Range) -> Result<Page<(SaleId, SaleReport)>> {
    let select = format!(
        "SELECT ?, id, {} FROM stockgate_sales s {}
         WHERE sale > ? AND id IS NOT NULL ORDER BY sale LIMIT {}",
        keyed_sale::<S>(),
        S::DIALECT.by_primary_key,
        range.rows_to_read()
    );
    let read = |row: &mut Row<'_>| Ok((row.time()?, row.text()?, row.sale()?));
    let found = db.all(&select, &[Value::Now, range.after.into()], read).await?;
    let (mut entries, mut last, mut items) = (Vec::new(), range.after, 0);
    for (now, id, (SaleRow { key, .. }, sale)) in found {
        if entries.len() == usize::from(range.limit) || items >= Terms::MAX_ITEMS {
            return Ok(Page { entries, next: Some(last) });
        }
        let sale = with_items(db, key, sale).await?;
        (last, items) = (key, items + sale.items.len());
        entries.push((id, sale.report(now)));
    }
    Ok(Page { entries, next: None })
}

/// Reads one index entry for each sale that is not closed: that of its earliest hold.
pub async fn with_due_holds<S: Sql>(db: &mut S) -> Result<Vec<SaleId>> {
    let Dialect { by_primary_key, by_expiry, .. } = S::DIALECT;
    // MySQL would sort all of a sale's holds if ORDER BY did not name the whole index.
    let select = format!(
        "SELECT id FROM stockgate_sales s {by_primary_key}
         WHERE id IS NOT NULL AND closed_at IS NULL AND ? >= (
             SELECT o.expires_at FROM stockgate_orders o {by_expiry}
             WHERE o.sale = s.sale AND o.status = 'held'
             ORDER BY o.sale, o.status, o.expires_at LIMIT 1)"
    );
    db.all(&select, &[Value::Now], |row| row.text()).await
}

pub async fn overview<S: Sql>(db: &mut S) -> Result<Overview> {
    let now = db.now().await?;
    let total = |of| format!("(SELECT sum({of}) FROM stockgate_items i WHERE i.sale = s.sale)");
    let select = format!(
        "SELECT id, {}, {} FROM stockgate_sales s {}
         WHERE id IS NOT NULL AND closed_at IS NULL AND (ends_at IS NULL OR ends_at > ?)
         ORDER BY sale DESC LIMIT {}",
        keyed_sale::<S>(),
        ["stock - held - sold", "held", "sold"].map(total).join(", "),
        S::DIALECT.by_primary_key,
        Overview::MAX_SALES
    );
    let read = |row: &mut Row<'_>| {
        let (id, (_, sale)) = (row.text()?, row.sale()?);
        let mut units = || row.int().map(Units);
        Ok((id, sale.state(now), Levels { available: units()?, held: units()?, sold: units()? }))
    };
    let sales = db.all(&select, &[now.as_microsecond().into()], read).await?;
    let select = "SELECT count(*) FROM stockgate_sales WHERE id IS NOT NULL AND rewound <> 0";
    let rewound_sales = db.one(select, &[], |row| row.int()).await?;
    Ok(Overview { sales, rewound_sales, webhooks: webhooks::counts(db).await? })
}
