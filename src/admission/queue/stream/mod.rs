//! The Redis queue: a Stream for each sale. `line.lua` describes its keys.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use jiff::Timestamp;
use redis::{FromRedisValue, Pipeline};
use uuid::Uuid;

use crate::{
    domain::{OrderId, SaleId},
    ledger::{
        LedgerError, Result,
        queue::{
            Arrivals, Backlog, Front, LeaseOutcome, Queue, QueueLease, QueueState,
            TICKETS_PER_LEASE,
        },
        tickets::{StoredTicket, body_of},
    },
    redis::{Down, Keyspace, Redis, Tag, script},
};

const PUSH: &str = concat!(include_str!("line.lua"), include_str!("push.lua"));
const LOOK: &str = concat!(include_str!("line.lua"), include_str!("look.lua"));
const BACKLOG: &str = concat!(include_str!("line.lua"), include_str!("backlog.lua"));
const TAKE: &str = concat!(include_str!("line.lua"), include_str!("take.lua"));
const END: &str = concat!(include_str!("line.lua"), include_str!("end.lua"));
/// Like `look.lua`, it asks a Redis that holds no queue for no right that a gate does not need.
const SALES: &str =
    "return redis.call('EXISTS', KEYS[1]) == 1 and redis.call('SMEMBERS', KEYS[1]) or {}";

/// A sale's keys share a shard with a list of its shelf's sales, so that one script keeps both.
/// Part of the format: with another count, tickets would be looked for on the wrong shelf.
const SHELVES: u8 = 8;
const LEASE: Duration = Duration::from_secs(3);

pub struct StreamQueue {
    redis: Redis,
    keys: Keyspace,
    shelves: Vec<Tag>,
}

/// An entry's id, its time and its body. Empty for none.
type Stored = Vec<Vec<u8>>;

impl StreamQueue {
    pub fn new(redis: Redis, keys: Keyspace) -> Self {
        Self { shelves: keys.spread_tags(&"_", "queue", SHELVES), redis, keys }
    }

    async fn call<T: FromRedisValue + Send + 'static>(
        &self,
        text: &str,
        sale: &SaleId,
        add_arguments: impl FnOnce(&mut Pipeline),
    ) -> Result<T> {
        let [.., pick] = self.keys.fingerprint(&[sale.as_str().as_bytes()]).to_le_bytes();
        let tag = &self.shelves[usize::from(pick % SHELVES)];
        let own =
            ["tickets", "ids", "turn", "unreadable"].map(|name| tag.key(format!("{sale}:{name}")));
        let mut call = script(text, &[&own[..], &[tag.key("sales")]].concat());
        add_arguments(call.arg(sale.as_str()));
        self.ask(tag, call).await
    }

    async fn ask<T: FromRedisValue + Send + 'static>(
        &self,
        tag: &Tag,
        call: Pipeline,
    ) -> Result<T> {
        let (reply,) = self.redis.ask(tag, call).await.map_err(|Down| LedgerError::QueueDown)?;
        Ok(reply)
    }
}

#[async_trait]
impl Queue for StreamQueue {
    async fn push(&self, sale: &SaleId, mut arrivals: Arrivals) -> Result<Option<QueueState>> {
        let call = self.call(PUSH, sale, |call| {
            call.arg(arrivals.not_before.as_microsecond()).arg(arrivals.max_backlog);
            for order in &arrivals.orders {
                call.arg(order.id.as_str()).arg(body_of(order));
            }
        });
        let (head, length, known, arrived_at): (_, _, Vec<Stored>, _) = call.await?;
        // The script has done just what `admit` does, so its tickets need not travel back.
        let mut is_new = known.iter().map(Vec::is_empty);
        arrivals.orders.retain(|_| is_new.next() == Some(true));
        let arrived_at =
            Timestamp::from_microsecond(arrived_at).map_err(|_| LedgerError::QueueDown)?;
        let mut line = QueueState::new(head, length, known.into_iter().filter_map(entry));
        line.admit(&arrivals, arrived_at);
        Ok(Some(line))
    }

    async fn find(&self, sale: &SaleId, ids: Vec<OrderId>) -> Result<QueueState> {
        let call = self.call(LOOK, sale, |call| {
            call.arg(ids.iter().map(OrderId::as_str).collect::<Vec<_>>());
        });
        let (head, length, known): (_, _, Vec<Stored>) = call.await?;
        Ok(QueueState::new(head, length, known.into_iter().filter_map(entry)))
    }

    async fn backlog(&self, sale: &SaleId) -> Result<Backlog> {
        let (tickets, arrived_at, seconds, micros): (_, Vec<u8>, i64, i64) =
            self.call(BACKLOG, sale, |_| {}).await?;
        Ok(Backlog::new(tickets, number(&arrived_at), seconds * 1_000_000 + micros))
    }

    async fn take(&self, sale: &SaleId) -> Result<Front<Box<dyn QueueLease + '_>>> {
        let token = Uuid::new_v4().to_string();
        let call = self.call(TAKE, sale, |call| {
            call.arg(&token).arg(LEASE.as_millis()).arg(TICKETS_PER_LEASE);
        });
        let (head, front): (Option<i64>, Vec<Stored>) = call.await?;
        let Some(head) = head else { return Ok(Front::Empty) };
        if front.is_empty() {
            return Ok(Front::Busy { head });
        }
        let stamps = front.iter().map(|stored| (stored[0].clone(), stored[1].clone())).collect();
        let turn = LeasedTurn { queue: self, sale: sale.clone(), token, stamps };
        Ok(Front::Taken(front.into_iter().filter_map(entry).collect(), Box::new(turn)))
    }

    async fn sales_with_tickets(&self) -> Result<Vec<SaleId>> {
        let of_shelf = |tag| self.ask::<Vec<String>>(tag, script(SALES, &[tag.key("sales")]));
        let names = try_join_all(self.shelves.iter().map(of_shelf)).await?;
        Ok(names.iter().flatten().filter_map(|name| name.parse().ok()).collect())
    }

    fn is_in_ledger(&self) -> bool {
        false
    }
}

fn entry(stored: Stored) -> Option<StoredTicket> {
    let [id, arrived_at, body] = stored.try_into().ok()?;
    Some(StoredTicket { number: number(&id).unwrap_or(0), arrived_at: number(&arrived_at), body })
}

fn number(text: &[u8]) -> Option<i64> {
    str::from_utf8(text).ok()?.split('-').next()?.parse().ok()
}

struct LeasedTurn<'a> {
    queue: &'a StreamQueue,
    sale: SaleId,
    token: String,
    /// The id and the time of each entry that was taken.
    stamps: Vec<(Vec<u8>, Vec<u8>)>,
}

#[async_trait]
impl QueueLease for LeasedTurn<'_> {
    async fn release(self: Box<Self>, ending: LeaseOutcome<'_>) -> Result<()> {
        let (leaving, decided) = match ending {
            LeaseOutcome::Decided(tickets) => (&self.stamps[..tickets.len()], tickets),
            LeaseOutcome::Unreadable(_) => (&self.stamps[..1], &[][..]),
            LeaseOutcome::Undecided => (&[][..], &[][..]),
        };
        let call = self.queue.call(END, &self.sale, |call| {
            call.arg(&self.token).arg(leaving.len());
            call.arg(leaving.last().map_or(&[][..], |(_, arrived_at)| arrived_at));
            for (id, _) in leaving {
                call.arg(id);
            }
            for ticket in decided {
                call.arg(ticket.order.id.as_str());
            }
        });
        call.await
    }
}
