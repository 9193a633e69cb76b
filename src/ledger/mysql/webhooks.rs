//! The rows of the outbox. Whoever writes a sale's failures has locked its cursor first, and nobody
//! here locks the sale's own row.

use std::{collections::BTreeMap, ops::RangeInclusive};

use foldhash::HashMap;

use super::{
    events,
    fault::{Fault, Result},
    link::Link,
    literals::{OrNull, Text, Time},
    receipts::Synced,
    rows::{Cells, SaleRow},
    script::Script,
    transaction,
};
use crate::{
    domain::Event,
    ledger::{
        Range,
        outbox::{Failure, Feed, FeedKey, PendingWebhooks, Progress, WebhookStatus},
    },
};

/// Of `stockgate_sales s`, joined to [`CURSOR`].
const FEED: &str = "s.sale, s.id, c.seq, s.last_seq";
const CURSOR: &str = "LEFT JOIN stockgate_webhook_cursors c ON c.sale = s.sale";
/// Of `stockgate_webhook_failures f`.
const FAILURE: &str = "f.seq, f.tries, f.since, f.retry_at, f.error";

pub(super) async fn owed(
    link: &mut Link,
    synced: &Synced,
    most_due: u16,
) -> Result<PendingWebhooks> {
    let mut script = transaction::begin_snapshot();
    let now = script.add("SELECT UTC_TIMESTAMP(6)");
    let behind = script.add(format_args!(
        "SELECT {FEED}, s.version FROM stockgate_sales s {CURSOR}
         WHERE s.id IS NOT NULL AND s.last_seq > COALESCE(c.seq, 0)"
    ));
    let due = script.add(format_args!(
        "SELECT {FEED}, {FAILURE} FROM stockgate_webhook_failures f FORCE INDEX (by_retry)
         STRAIGHT_JOIN stockgate_sales s ON s.sale = f.sale {CURSOR}
         WHERE f.retry_at <= UTC_TIMESTAMP(6) AND s.id IS NOT NULL
         ORDER BY f.retry_at LIMIT {most_due}"
    ));
    let mut replies = link.run(script).await?;
    let mut owed =
        PendingWebhooks { now: replies.row(now)?.time()?, backlogs: Vec::new(), due: Vec::new() };

    let mut due_by_sale = BTreeMap::new();
    for mut row in replies.rows(due) {
        let feed = feed(&mut row)?;
        due_by_sale.entry(feed.key).or_insert((feed, Vec::new())).1.push(failure(&mut row)?);
    }
    for (key, (feed, failures)) in due_by_sale {
        let failures = with_events(link, key, failures).await?.into_iter();
        owed.due.extend(failures.map(|(failure, event)| (feed.clone(), failure, event)));
    }
    transaction::roll_back(link).await?;

    let mut rows = Vec::new();
    for mut row in replies.rows(behind) {
        let feed = feed(&mut row)?;
        rows.push(SaleRow { key: feed.key, version: row.value()? });
        owed.backlogs.push(feed);
    }
    synced.ensure(link, &rows).await?;
    Ok(owed)
}

/// In the snapshot that its caller has begun.
pub(super) async fn standing(link: &mut Link, key: FeedKey, range: Range) -> Result<WebhookStatus> {
    let (mut script, Range { after, limit }) = (Script::default(), range);
    let failures =
        format!("stockgate_webhook_failures f FORCE INDEX (PRIMARY) WHERE f.sale = {key}");
    let sale = script
        .add(format_args!("SELECT {FEED} FROM stockgate_sales s {CURSOR} WHERE s.sale = {key}"));
    let counts = script.add(format_args!(
        "SELECT COUNT(retry_at), COUNT(*) - COUNT(retry_at), MIN(seq), MAX(seq) FROM {failures}"
    ));
    let page = script.add(format_args!(
        "SELECT {FAILURE} FROM {failures} AND f.seq > {after} ORDER BY f.seq LIMIT {limit}"
    ));
    let mut replies = link.run(script).await?;
    let page = replies.rows(page).map(|mut row| failure(&mut row)).collect::<Result<_>>()?;
    let mut counts = replies.row(counts)?;
    Ok(WebhookStatus {
        feed: feed(&mut replies.row(sale)?)?,
        retrying: counts.value()?,
        given_up: counts.value()?,
        failed_seqs: counts.optional()?.zip(counts.optional()?).map(|(first, last)| first..=last),
        failures: with_events(link, key, page).await?,
    })
}

pub(super) async fn record(link: &mut Link, news: &HashMap<FeedKey, Progress>) -> Result<()> {
    let mut script = transaction::begin_write();
    let live = script.add_list(
        "SELECT sale FROM stockgate_sales WHERE id IS NOT NULL AND sale IN (",
        news.keys(),
        ")",
    );
    let live = link
        .run(script)
        .await?
        .rows(live)
        .map(|mut row| row.value())
        .collect::<Result<Vec<FeedKey>>>()?;

    let mut script = Script::of(live.iter().map(|&key| lock_cursor(key)));
    let cursors = script.add_list(
        "SELECT sale, seq FROM stockgate_webhook_cursors WHERE sale IN (",
        &live,
        ")",
    );
    let (mut replies, mut script) = (link.run(script).await?, Script::default());
    for mut row in replies.rows(cursors) {
        let key = row.value()?;
        add_progress(&mut script, key, row.value()?, &news[&key]);
    }
    transaction::commit(link, script).await
}

fn add_progress(script: &mut Script, key: FeedKey, stored: i64, progress: &Progress) {
    script.add(advance(key, progress.cursor));
    let failed = progress.failed.iter().filter(|failure| failure.seq > stored);
    let rows = failed.map(|Failure { seq, tries, since, retry_at, error }| {
        let (since, retry_at) = (Time(*since), OrNull(retry_at.map(Time)));
        format!("({key},{seq},{tries},{since},{retry_at},{})", Text(error))
    });
    script.add_list("REPLACE INTO stockgate_webhook_failures VALUES ", rows, "");
    for Failure { seq, tries, since, retry_at, error } in &progress.failed_again {
        let (since, retry_at, error) = (Time(*since), OrNull(retry_at.map(Time)), Text(error));
        script.add(format_args!(
            "UPDATE stockgate_webhook_failures
             SET tries = {tries}, since = {since}, retry_at = {retry_at}, error = {error}
             WHERE sale = {key} AND seq = {seq}"
        ));
    }
    script.add_list(
        format_args!("DELETE FROM stockgate_webhook_failures WHERE sale = {key} AND seq IN ("),
        &progress.delivered,
        ")",
    );
}

pub(super) async fn retry(link: Link, key: FeedKey, seqs: RangeInclusive<i64>) -> Result<()> {
    let update = "UPDATE stockgate_webhook_failures
        SET tries = 0, since = UTC_TIMESTAMP(6), retry_at = UTC_TIMESTAMP(6)";
    amend(link, key, lock_cursor(key), update, seqs).await
}

pub(super) async fn discard(link: Link, key: FeedKey, seqs: RangeInclusive<i64>) -> Result<()> {
    amend(link, key, advance(key, *seqs.end()), "DELETE FROM stockgate_webhook_failures", seqs)
        .await
}

async fn amend(
    mut link: Link,
    key: FeedKey,
    on_cursor: String,
    change: &str,
    seqs: RangeInclusive<i64>,
) -> Result<()> {
    let (mut script, (first, last)) = (transaction::begin_write(), seqs.into_inner());
    script.add(on_cursor);
    script.add(format_args!("{change} WHERE sale = {key} AND seq BETWEEN {first} AND {last}"));
    transaction::commit(&mut link, script).await
}

/// A row that is missing cannot be locked, so this makes it.
fn lock_cursor(key: FeedKey) -> String {
    advance(key, 0)
}

fn advance(key: FeedKey, cursor: i64) -> String {
    format!(
        "INSERT INTO stockgate_webhook_cursors VALUES ({key},{cursor})
         ON DUPLICATE KEY UPDATE seq = GREATEST(seq, {cursor})"
    )
}

async fn with_events(
    link: &mut Link,
    key: FeedKey,
    mut failures: Vec<Failure>,
) -> Result<Vec<(Failure, Event)>> {
    if failures.is_empty() {
        return Ok(Vec::new());
    }
    failures.sort_unstable_by_key(|failure| failure.seq);
    let seqs: Vec<_> = failures.iter().map(|failure| failure.seq).collect();
    let events = events::chosen(link, key, &seqs).await?;
    if events.len() != failures.len() {
        return Err(Fault::damaged("a failed webhook has no event"));
    }
    Ok(failures.into_iter().zip(events).collect())
}

fn feed(row: &mut Cells) -> Result<Feed> {
    Ok(Feed {
        key: row.value()?,
        sale: row.value()?,
        cursor: row.optional()?,
        last_seq: row.value()?,
    })
}

fn failure(row: &mut Cells) -> Result<Failure> {
    Ok(Failure {
        seq: row.value()?,
        tries: row.value()?,
        since: row.time()?,
        retry_at: row.optional::<Time>()?.map(|time| time.0),
        error: row.value()?,
    })
}
