//! The rows of the outbox.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use rusqlite::{Connection, Error, OptionalExtension, Result, Row};

use super::{
    columns::{Micros, SaleKey},
    load, pages,
};
use crate::{
    domain::Event,
    ledger::{
        Range,
        outbox::{Failure, Feed, FeedKey, PendingWebhooks, Progress, WebhookStatus},
    },
};

const FEEDS: &str = "SELECT s.sale, s.id, c.seq, s.last_seq FROM stockgate_sales s
    LEFT JOIN stockgate_webhook_cursors c USING (sale) WHERE +s.id IS NOT NULL";
const FAILURES: &str =
    "SELECT f.sale, f.seq, f.tries, f.since, f.retry_at, f.error FROM stockgate_webhook_failures f";

pub(super) fn owed(db: &Connection, most_due: u16, now: Timestamp) -> Result<PendingWebhooks> {
    let mut behind = db.prepare_cached(&format!("{FEEDS} AND s.last_seq > coalesce(c.seq, 0)"))?;
    let backlogs = behind.query_map((), feed_from)?.collect::<Result<_>>()?;
    let mut due = db.prepare_cached(&format!(
        "{FAILURES} CROSS JOIN stockgate_sales s
         WHERE f.retry_at <= ? AND s.sale = f.sale AND s.id IS NOT NULL ORDER BY f.retry_at"
    ))?;
    let due = due.query_map([Micros(now)], |row| {
        let (failure, event) = failure_from(db, row)?;
        Ok((feed(db, row.get(0)?)?, failure, event))
    })?;
    Ok(PendingWebhooks { now, backlogs, due: due.take(most_due.into()).collect::<Result<_>>()? })
}

pub(super) fn standing(db: &Connection, key: FeedKey, range: Range) -> Result<WebhookStatus> {
    let (retrying, given_up, first, last): (_, _, Option<i64>, Option<i64>) = db.query_one(
        "SELECT count(retry_at), count(*) - count(retry_at), min(seq), max(seq)
         FROM stockgate_webhook_failures WHERE sale = ?",
        [key],
        |row| row.try_into(),
    )?;
    let mut page = db.prepare(&format!("{FAILURES} WHERE sale = ? AND seq > ? ORDER BY seq"))?;
    let failures = page.query_map((key, range.after), |row| failure_from(db, row))?;
    let failures = failures.take(range.limit.into()).collect::<Result<_>>()?;
    let failed_seqs = first.zip(last).map(|(first, last)| first..=last);
    Ok(WebhookStatus { feed: feed(db, key)?, retrying, given_up, failed_seqs, failures })
}

pub(super) fn record(db: &Connection, key: FeedKey, progress: &Progress) -> Result<()> {
    let Some(Feed { cursor, .. }) = feed(db, key).optional()? else { return Ok(()) };
    advance(db, key, progress.cursor)?;
    let store = |statement, failure: &Failure| {
        let Failure { seq, tries, since, retry_at, error } = failure;
        let values = (key, seq, tries, Micros(*since), retry_at.map(Micros), error);
        db.prepare_cached(statement)?.execute(values)
    };
    for failure in progress.failed.iter().filter(|failure| Some(failure.seq) > cursor) {
        store("REPLACE INTO stockgate_webhook_failures VALUES (?, ?, ?, ?, ?, ?)", failure)?;
    }
    for failure in &progress.failed_again {
        store(
            "UPDATE stockgate_webhook_failures SET tries = ?3, since = ?4, retry_at = ?5, error = ?6
             WHERE sale = ?1 AND seq = ?2",
            failure,
        )?;
    }
    progress.delivered.iter().try_for_each(|&seq| forget(db, key, &(seq..=seq)))
}

pub(super) fn retry(
    db: &Connection,
    key: FeedKey,
    seqs: &RangeInclusive<i64>,
    now: Timestamp,
) -> Result<()> {
    let update = "UPDATE stockgate_webhook_failures SET tries = 0, since = ?1, retry_at = ?1
        WHERE sale = ?2 AND seq BETWEEN ?3 AND ?4";
    db.execute(update, (Micros(now), key, seqs.start(), seqs.end())).map(drop)
}

pub(super) fn discard(db: &Connection, key: FeedKey, seqs: &RangeInclusive<i64>) -> Result<()> {
    advance(db, key, *seqs.end())?;
    forget(db, key, seqs)
}

fn advance(db: &Connection, key: FeedKey, cursor: i64) -> Result<()> {
    let upsert = "INSERT INTO stockgate_webhook_cursors VALUES (?, ?)
        ON CONFLICT DO UPDATE SET seq = max(seq, excluded.seq)";
    db.prepare_cached(upsert)?.execute((key, cursor)).map(drop)
}

fn forget(db: &Connection, key: FeedKey, seqs: &RangeInclusive<i64>) -> Result<()> {
    let delete = "DELETE FROM stockgate_webhook_failures WHERE sale = ? AND seq BETWEEN ? AND ?";
    db.prepare_cached(delete)?.execute((key, seqs.start(), seqs.end())).map(drop)
}

fn feed(db: &Connection, key: FeedKey) -> Result<Feed> {
    db.prepare_cached(&format!("{FEEDS} AND s.sale = ?"))?.query_row([key], feed_from)
}

fn feed_from(row: &Row<'_>) -> Result<Feed> {
    let (key, sale, cursor, last_seq) = row.try_into()?;
    Ok(Feed { key, sale, cursor, last_seq })
}

fn failure_from(db: &Connection, row: &Row<'_>) -> Result<(Failure, Event)> {
    let failure = Failure {
        seq: row.get(1)?,
        tries: row.get(2)?,
        since: row.get::<_, Micros>(3)?.0,
        retry_at: load::time(row, 4)?,
        error: row.get(5)?,
    };
    let just_it = Range { after: failure.seq - 1, limit: 1 };
    let event = pages::events(db, SaleKey(row.get(0)?), just_it)?.pop();
    Ok((failure, event.ok_or(Error::QueryReturnedNoRows)?))
}
