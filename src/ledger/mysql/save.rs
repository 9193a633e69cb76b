//! The statements that store a decision. A guard takes the sale's row first, and runs them.

use super::{
    counts,
    fault::Result,
    link::Link,
    literals::{OrNull, Text},
    load::Reading,
    rows::SaleRow,
    save_orders,
    script::Script,
    tickets,
};
use crate::{
    domain::{Cooldown, Decision, Facts, Sale, SaleId},
    ledger::pauses,
};

/// What is left to send of a transaction that holds the lock on a sale's row.
pub(super) struct Writes {
    /// As the transaction leaves it.
    pub row: SaleRow,
    pub script: Script,
}

/// Sets the row of a stored sale to what was decided. It ends in its `WHERE`.
pub(super) fn sale_row(SaleRow { key, version }: SaleRow, decision: &Decision) -> String {
    let columns = match &decision.facts.sale {
        Some(sale) if !decision.changes.deleted => sale_columns(sale),
        // Its rows are purged later, a few at a time.
        _ => "id = NULL".into(),
    };
    format!("UPDATE stockgate_sales SET version = {}, {columns} WHERE sale = {key}", version + 1)
}

fn sale_columns(sale: &Sale) -> String {
    let Sale { rules, revision, pause, last_seq, .. } = sale;
    let paused = pauses::to_number(*pause);
    format!(
        "last_seq = {last_seq}, revision = {}, paused = {paused}, starts_at = {}, ends_at = {},
         limit_per_buyer = {}, hold_seconds = {}",
        revision.0,
        OrNull(rules.starts_at.map(jiff::Timestamp::as_microsecond)),
        OrNull(rules.ends_at.map(jiff::Timestamp::as_microsecond)),
        OrNull(rules.limit_per_buyer),
        OrNull(rules.hold.map(|hold| hold.as_secs())),
    )
}

/// Adds all that follows [`sale_row`], for a sale that nobody has changed since `before`.
/// `None` if nothing is to be stored.
pub(super) async fn whole(
    link: &mut Link,
    mut script: Script,
    id: &SaleId,
    before: &Reading,
    decision: &Decision,
) -> Result<Option<Writes>> {
    let raised = before.row.map(|row| SaleRow { version: row.version + 1, ..row });
    let Some(sale) = &decision.facts.sale else {
        return Ok(raised.map(|row| Writes { row, script }));
    };
    let nothing = Reading { row: None, facts: Facts::default() };
    let (row, before) = match raised {
        Some(row) if !decision.changes.deleted => (row, before),
        _ => (insert_sale(link, std::mem::take(&mut script), id, sale).await?, &nothing),
    };
    if decision.changes.every_item {
        replace_cooldown(&mut script, row.key, sale);
        replace_items(&mut script, row.key, sale);
        add_closing(&mut script, row.key, sale);
    } else {
        counts::add(&mut script, row.key, &before.facts, decision, |_, _| "TRUE".into());
    }
    save_orders::add(&mut script, row, before, decision);
    for span in &decision.changes.redeemed {
        tickets::remove(&mut script, row.key, span);
    }
    Ok(Some(Writes { row, script }))
}

/// Of two nodes that make one sale, the second is stopped by the unique name.
async fn insert_sale(
    link: &mut Link,
    mut script: Script,
    id: &SaleId,
    sale: &Sale,
) -> Result<SaleRow> {
    let (id, columns) = (Text(id.as_str()), sale_columns(sale));
    script.add(format_args!("INSERT INTO stockgate_sales SET id = {id}, version = 1, {columns}"));
    let created_at = sale.created_at.as_microsecond();
    script
        .add(format_args!("INSERT INTO stockgate_origins VALUES (LAST_INSERT_ID(), {created_at})"));
    let key = script.add("SELECT LAST_INSERT_ID()");
    Ok(SaleRow { key: link.run(script).await?.row(key)?.value()?, version: 1 })
}

fn replace_cooldown(script: &mut Script, key: i64, sale: &Sale) {
    script.add(format_args!("DELETE FROM stockgate_cooldowns WHERE sale = {key}"));
    if let Some(Cooldown { length, since }) = sale.cooldown() {
        let (seconds, since) = (length.as_secs(), since.0);
        script
            .add(format_args!("INSERT INTO stockgate_cooldowns VALUES ({key},{seconds},{since})"));
    }
}

fn replace_items(script: &mut Script, key: i64, sale: &Sale) {
    script.add(format_args!("DELETE FROM stockgate_items WHERE sale = {key}"));
    let rows = sale.items.iter().enumerate().map(|(position, (sku, item))| {
        let (sku, name) = (Text(sku.as_str()), OrNull(item.offer.name.as_ref().map(Text)));
        let (stock, limit) = (item.offer.stock, OrNull(item.offer.limit_per_buyer));
        format!("({key},{sku},{position},{name},{stock},{limit},{},{})", item.held, item.sold)
    });
    script.add_list("INSERT INTO stockgate_items VALUES ", rows, "");
}

/// A closed sale takes no further edit, so these rows are written once.
fn add_closing(script: &mut Script, key: i64, sale: &Sale) {
    let Some(closed_at) = sale.closed_at.map(jiff::Timestamp::as_microsecond) else { return };
    script.add(format_args!("INSERT INTO stockgate_closings VALUES ({key},{closed_at})"));
    let rows = (sale.items.iter())
        .filter_map(|(sku, item)| Some(format!("({key},{},{})", Text(sku.as_str()), item.unsold?)));
    script.add_list("INSERT INTO stockgate_unsold VALUES ", rows, "");
}
