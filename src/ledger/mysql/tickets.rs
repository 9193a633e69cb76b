//! The rows of the SQL queue.

use jiff::Timestamp;

use super::{
    fault::Result,
    link::Link,
    literals::Text,
    receipts,
    rows::{Cells, TICKET},
    script::{Script, Step},
    transaction,
};
use crate::{
    domain::{OrderId, SaleId, Span, Ticket},
    ledger::{
        queue::{Arrivals, Backlog, QueueState, TICKETS_PER_LEASE},
        tickets::{StoredTicket, body_of},
    },
};

const SALES_AND_ENDS: &str = "stockgate_sales s LEFT JOIN stockgate_tails t ON t.sale = s.sale
    LEFT JOIN stockgate_heads h ON h.sale = s.sale";

/// A sale's line has the tickets after `removed`, up to `issued`.
#[derive(Clone, Copy)]
pub(super) struct Ends {
    pub key: i64,
    pub removed: i64,
    pub issued: i64,
}

impl Ends {
    pub async fn of(link: &mut Link, sale: &SaleId) -> Result<Option<Self>> {
        let found = link.query(Self::select(sale)).await?;
        found.rows.into_iter().next().map(Self::read).transpose()
    }

    pub fn has_tickets(&self) -> bool {
        self.issued > self.removed
    }

    fn select(sale: &SaleId) -> String {
        format!(
            "SELECT s.sale, COALESCE(h.removed, 0), COALESCE(t.issued, 0) FROM {SALES_AND_ENDS}
             WHERE s.id = {}",
            Text(sale.as_str())
        )
    }

    fn read(mut row: Cells) -> Result<Self> {
        Ok(Self { key: row.value()?, removed: row.value()?, issued: row.value()? })
    }

    fn line(self, tickets: impl Iterator<Item = Cells>) -> Result<QueueState> {
        let entries = tickets.map(|mut row| row.ticket()).collect::<Result<Vec<_>>>()?;
        Ok(QueueState::new(self.removed + 1, self.issued - self.removed, entries))
    }
}

/// Safe to repeat: an order whose ticket was stored keeps it.
pub(super) async fn push(
    mut link: Link,
    sale: &SaleId,
    arrivals: &Arrivals,
) -> Result<Option<QueueState>> {
    let Some(Ends { key, .. }) = Ends::of(&mut link, sale).await? else { return Ok(None) };
    let mut script = transaction::begin_write();
    script.add(format_args!(
        "INSERT INTO stockgate_tails VALUES ({key}, 0) ON DUPLICATE KEY UPDATE issued = issued"
    ));
    let (ends, now) = (script.add(Ends::select(sale)), script.add("SELECT UTC_TIMESTAMP(6)"));
    let known = find(&mut script, key, arrivals.orders.iter().map(|order| &order.id));
    let mut replies = link.run(script).await?;
    let ends = replies.rows(ends).next().map(Ends::read).transpose()?;
    let Some(ends) = ends.filter(|ends| ends.key == key) else {
        return transaction::roll_back(&mut link).await.map(|()| None);
    };
    let mut queue = ends.line(replies.rows(known))?;

    let issued = queue.admit(arrivals, replies.row(now)?.time()?);
    let Some(Ticket { number: last, .. }) = issued.last() else {
        transaction::roll_back(&mut link).await?;
        // A ticket that was found may not be on disk yet.
        return receipts::sync(&mut link).await.map(|()| Some(queue));
    };
    let mut script = Script::default();
    let rows = issued.iter().map(|Ticket { number, order, arrived_at }| {
        let (id, body) = (Text(order.id.as_str()), Text(body_of(order)));
        format!("({key},{number},{id},{},{body})", arrived_at.as_microsecond())
    });
    script.add_list("INSERT INTO stockgate_tickets VALUES ", rows, "");
    script.add(format_args!("UPDATE stockgate_tails SET issued = {last} WHERE sale = {key}"));
    transaction::commit(&mut link, script).await?;
    Ok(Some(queue))
}

pub(super) async fn look(mut link: Link, sale: &SaleId, ids: &[OrderId]) -> Result<QueueState> {
    let Some(ends) = Ends::of(&mut link, sale).await?.filter(Ends::has_tickets) else {
        return Ok(QueueState::default());
    };
    let mut script = Script::default();
    let known = find(&mut script, ends.key, ids.iter());
    ends.line(link.run(script).await?.rows(known))
}

pub(super) async fn backlog(mut link: Link, sale: &SaleId) -> Result<Backlog> {
    let select = format!(
        "SELECT COALESCE(t.issued, 0) - COALESCE(h.removed, 0), UTC_TIMESTAMP(6), f.arrived_at
         FROM {SALES_AND_ENDS} LEFT JOIN stockgate_tickets f
             ON f.sale = s.sale AND f.number = COALESCE(h.removed, 0) + 1
         WHERE s.id = {}",
        Text(sale.as_str())
    );
    let Some(mut row) = link.query(select).await?.rows.into_iter().next() else {
        return Ok(Backlog::default());
    };
    let (tickets, now) = (row.value()?, row.time()?);
    Ok(Backlog::new(tickets, row.optional()?, now.as_microsecond()))
}

fn find<'a>(script: &mut Script, key: i64, ids: impl Iterator<Item = &'a OrderId>) -> Step {
    script.add_list(
        format_args!(
            "SELECT {TICKET} FROM stockgate_tickets FORCE INDEX (by_id) WHERE sale = {key} AND id IN ("
        ),
        ids.map(OrderId::as_str).map(Text),
        ")",
    )
}

pub(super) async fn front(
    link: &mut Link,
    Ends { key, removed, issued }: Ends,
) -> Result<Vec<StoredTicket>> {
    let select = format!(
        "SELECT {TICKET} FROM stockgate_tickets FORCE INDEX (PRIMARY)
         WHERE sale = {key} AND number > {removed} ORDER BY number LIMIT {TICKETS_PER_LEASE}"
    );
    let entries: Vec<_> = link.query(select).await?.read(Cells::ticket)?;
    if entries.is_empty() {
        // In case they were deleted by hand.
        transaction::write_alone(link, raise_head(&format!("VALUES ({key}, {issued})"), issued))
            .await?;
    }
    Ok(entries)
}

pub(super) fn remove(script: &mut Script, key: i64, &Span { first, last, arrived_by }: &Span) {
    // A time too late to be read must not keep a ticket from being set aside.
    let by = if arrived_by == Timestamp::MAX { i64::MAX } else { arrived_by.as_microsecond() };
    let tickets = format!("FROM stockgate_tickets WHERE sale = {key} AND arrived_at <= {by}");
    script.add(raise_head(&format!("SELECT sale, number {tickets} AND number = {last}"), last));
    // The limit ends the scan short of the next ticket, which a push may still have locked.
    script.add(format_args!(
        "DELETE {tickets} AND number BETWEEN {first} AND {last} ORDER BY number LIMIT {}",
        last - first + 1
    ));
}

fn raise_head(row: &str, removed: i64) -> String {
    format!(
        "INSERT INTO stockgate_heads {row} ON DUPLICATE KEY UPDATE removed = GREATEST(removed, {removed})"
    )
}

pub(super) async fn set_aside(link: &mut Link, key: i64, number: i64) -> Result<()> {
    let mut script = transaction::begin_write();
    script.add(format_args!(
        "REPLACE INTO stockgate_unreadable_tickets
         SELECT * FROM stockgate_tickets WHERE sale = {key} AND number = {number}"
    ));
    remove(&mut script, key, &Span { first: number, last: number, arrived_by: Timestamp::MAX });
    transaction::commit(link, script).await
}

pub(super) async fn sales(mut link: Link) -> Result<Vec<SaleId>> {
    let select = format!(
        "SELECT s.id FROM {SALES_AND_ENDS} WHERE t.issued > COALESCE(h.removed, 0) AND s.id IS NOT NULL"
    );
    link.query(select).await?.read(Cells::value)
}
