//! The rows of the outbox. Whoever writes a sale's failures locks its cursor first. Nothing here
//! locks the sale's own row, so webhooks never hold up selling.

use std::{ops::RangeInclusive, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;

use super::{Dialect, Row, Sql, Value, columns::order_with};
use crate::{
    domain::{Event, SaleId},
    ledger::{
        Range,
        fault::{Fault, Result},
        loaded::SaleRow,
        outbox::{Failure, Feed, FeedKey, PendingWebhooks, Progress, WebhookStatus},
        overview::WebhookCounts,
    },
};

/// What [`feed`] reads, of `stockgate_sales s` joined to [`CURSOR`].
const FEED: &str = "s.sale, s.id, c.seq, s.last_seq, s.seq_jumps";
const CURSOR: &str = "LEFT JOIN stockgate_webhook_cursors c ON c.sale = s.sale";
/// How many failures will be tried again, and how many are given up.
const FAILURE_COUNTS: &str = "count(retry_at), count(*) - count(retry_at)";

const HAS_BACKLOG: &str = "s.id IS NOT NULL AND s.last_seq > coalesce(c.seq, 0)";

/// A rewound sale's events wait. A hold whose payment was lost expires, and that event could make the
/// shop overwrite the very record from which the payment is to be restored.
pub async fn pending<S: Sql>(db: &mut S, most_due: u16) -> Result<PendingWebhooks> {
    let now = db.now().await?;
    let Dialect { sale_version, by_primary_key, by_retry_time, .. } = S::DIALECT;
    let select = format!(
        "SELECT {FEED}, {sale_version} FROM stockgate_sales s {by_primary_key} {CURSOR}
         WHERE {HAS_BACKLOG} AND s.rewound = 0"
    );
    let mut backlogs = Vec::new();
    for (feed, version) in db.all(&select, &[], |row| Ok((feed(row)?, row.int()?))).await? {
        db.will_report(SaleRow { key: feed.key, version });
        backlogs.push(feed);
    }
    let condition =
        format!("s.rewound = 0 AND f.retry_at <= ? ORDER BY f.retry_at LIMIT {most_due}");
    let due = failures(db, by_retry_time, &condition, &[Value::Now]).await?;
    Ok(PendingWebhooks { now, backlogs, due })
}

/// Only [`retry`] stores a failure with no tries, and it sets `retry_at` to its own time.
pub async fn latest_retry_request<S: Sql>(
    db: &mut S,
    after: Timestamp,
) -> Result<Option<Timestamp>> {
    let by_retry_time = S::DIALECT.by_retry_time;
    let select = format!(
        "SELECT f.retry_at FROM stockgate_webhook_failures f {by_retry_time}
         WHERE f.retry_at > ? AND f.retry_at <= ? AND f.tries = 0 ORDER BY f.retry_at DESC LIMIT 1"
    );
    Ok(db.all(&select, &[after.into(), Value::Now], |row| row.time()).await?.pop())
}

/// `None` if there is no such sale.
pub async fn status<S: Sql>(
    db: &mut S,
    sale: SaleId,
    range: Range,
) -> Result<Option<WebhookStatus>> {
    let select = format!("SELECT {FEED} FROM stockgate_sales s {CURSOR} WHERE s.id = ?");
    let Some(feed) = db.all(&select, &[(&sale).into()], feed).await?.pop() else { return Ok(None) };
    let (key, by_primary_key) = (feed.key, S::DIALECT.by_primary_key);
    let select = format!(
        "SELECT {FAILURE_COUNTS}, min(seq), max(seq)
         FROM stockgate_webhook_failures {by_primary_key} WHERE sale = ?"
    );
    let read =
        |row: &mut Row<'_>| Ok((row.int()?, row.int()?, row.optional_int()?, row.optional_int()?));
    let (retrying, given_up, first, last) = db.one(&select, &[key.into()], read).await?;
    let failed_seqs = first.zip(last).map(|(first, last)| first..=last);

    let condition = format!("f.sale = ? AND f.seq > ? ORDER BY f.seq LIMIT {}", range.limit);
    let page = failures(db, by_primary_key, &condition, &[key.into(), range.after.into()]).await?;
    let failures = page.into_iter().map(|(_, failure, event)| (failure, event)).collect();
    Ok(Some(WebhookStatus { feed, retrying, given_up, failed_seqs, failures }))
}

pub(super) async fn counts(db: &mut impl Sql) -> Result<WebhookCounts> {
    let select = format!("SELECT {FAILURE_COUNTS} FROM stockgate_webhook_failures");
    let (retrying, given_up) = db.one(&select, &[], |row| Ok((row.int()?, row.int()?))).await?;
    let mut counts = WebhookCounts { waiting: 0, unseen: 0, retrying, given_up };
    let count = |row: &mut Row<'_>| {
        let feed = feed(row)?;
        match feed.cursor {
            Some(cursor) => counts.waiting += feed.count_after(cursor),
            None => counts.unseen += feed.count_after(0),
        }
        Ok(())
    };
    let select = format!("SELECT {FEED} FROM stockgate_sales s {CURSOR} WHERE {HAS_BACKLOG}");
    db.for_each(&select, &[], count).await?;
    Ok(counts)
}

/// Each failure comes with its event. An event that has no row is an order that has never changed.
async fn failures<S: Sql>(
    db: &mut S,
    index: &str,
    condition: &str,
    values: &[Value<'_>],
) -> Result<Vec<(Feed, Failure, Event)>> {
    let Dialect { by_primary_key, join, .. } = S::DIALECT;
    let order = order_with(|of| format!("CASE WHEN e.seq IS NULL THEN o.{of} ELSE e.{of} END"));
    let select = format!(
        "SELECT {FEED}, f.seq, f.tries, f.since, f.retry_at, f.error, {order}
         FROM stockgate_webhook_failures f {index} {join} stockgate_sales s ON s.sale = f.sale {CURSOR}
         LEFT JOIN stockgate_events e {by_primary_key} ON e.sale = f.sale AND e.seq = f.seq
         LEFT JOIN stockgate_orders o {by_primary_key}
             ON o.sale = f.sale AND o.number = coalesce(e.order_number, f.seq)
         WHERE s.id IS NOT NULL AND {condition}"
    );
    let read = |row: &mut Row<'_>| {
        let (feed, seq, tries) =
            (feed(row)?, row.int()?, row.int()?.try_into().map_err(Fault::damaged)?);
        let (since, retry_at, error) = (row.time()?, row.optional_time()?, row.text()?);
        let event = Event { seq, order: Arc::new(row.order()?) };
        Ok((feed, Failure { seq, tries, since, retry_at, error }, event))
    };
    db.all(&select, values, read).await
}

pub async fn record(db: &mut impl Sql, progress: HashMap<FeedKey, Progress>) -> Result<()> {
    let keys: Vec<_> = progress.keys().map(|&key| key.into()).collect();
    let select = "SELECT sale FROM stockgate_sales WHERE id IS NOT NULL AND sale";
    for key in db.all_in(select, &keys, |row| row.int()).await? {
        lock_cursor(db, key)?;
    }
    let select = "SELECT sale, seq FROM stockgate_webhook_cursors
        JOIN stockgate_sales USING (sale) WHERE id IS NOT NULL AND sale";
    for (key, cursor) in db.all_in(select, &keys, |row| Ok((row.int()?, row.int()?))).await? {
        record_one(db, key, cursor, &progress[&key])?;
    }
    Ok(())
}

fn record_one(
    db: &mut impl Sql,
    key: FeedKey,
    stored_cursor: i64,
    progress: &Progress,
) -> Result<()> {
    fn values(key: FeedKey, failure: &Failure) -> [Value<'_>; 6] {
        let &Failure { seq, tries, since, retry_at, ref error } = failure;
        let (tries, error) = (i64::from(tries), error.as_str());
        [tries.into(), since.into(), retry_at.into(), error.into(), key.into(), seq.into()]
    }
    advance_cursor(db, key, progress.cursor)?;
    let failed = progress.failed.iter().filter(|failure| failure.seq > stored_cursor);
    let replace =
        "REPLACE INTO stockgate_webhook_failures (tries, since, retry_at, error, sale, seq)";
    db.insert(replace, failed.map(|failure| values(key, failure)), "")?;
    for failure in &progress.failed_again {
        let update = "UPDATE stockgate_webhook_failures
            SET tries = ?, since = ?, retry_at = ?, error = ? WHERE sale = ? AND seq = ?";
        db.execute(update, &values(key, failure))?;
    }
    progress.delivered.iter().try_for_each(|&seq| forget(db, key, &(seq..=seq)))
}

pub fn retry(db: &mut impl Sql, key: FeedKey, seqs: &RangeInclusive<i64>) -> Result<()> {
    lock_cursor(db, key)?;
    let update = "UPDATE stockgate_webhook_failures SET tries = 0, since = ?, retry_at = ?
        WHERE sale = ? AND seq BETWEEN ? AND ?";
    let [key, first, last] = [key, *seqs.start(), *seqs.end()].map(Value::Int);
    db.execute(update, &[Value::Now, Value::Now, key, first, last])
}

pub fn discard(db: &mut impl Sql, key: FeedKey, seqs: &RangeInclusive<i64>) -> Result<()> {
    advance_cursor(db, key, *seqs.end())?;
    forget(db, key, seqs)
}

fn forget(db: &mut impl Sql, key: FeedKey, seqs: &RangeInclusive<i64>) -> Result<()> {
    let delete = "DELETE FROM stockgate_webhook_failures WHERE sale = ? AND seq BETWEEN ? AND ?";
    db.execute(delete, &[key, *seqs.start(), *seqs.end()].map(Value::Int))
}

/// A missing row cannot be locked, so this also makes the row.
fn lock_cursor(db: &mut impl Sql, key: FeedKey) -> Result<()> {
    advance_cursor(db, key, 0)
}

fn advance_cursor<S: Sql>(db: &mut S, key: FeedKey, cursor: i64) -> Result<()> {
    let Dialect { or_update, greatest, .. } = S::DIALECT;
    let upsert = format!(
        "INSERT INTO stockgate_webhook_cursors VALUES (?, ?) {or_update} seq = {greatest}(seq, ?)"
    );
    db.execute(&upsert, &[key, cursor, cursor].map(Value::Int))
}

fn feed(row: &mut Row<'_>) -> Result<Feed> {
    Ok(Feed {
        key: row.int()?,
        sale: row.text()?,
        cursor: row.optional_int()?,
        last_seq: row.int()?,
        jumps: row.jumps()?,
    })
}
