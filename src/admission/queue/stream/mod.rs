//! The Redis queue: a Stream of tickets for each sale. `common.lua` describes the keys.
//!
//! - `push.lua` appends tickets, and indexes them by order id, so that a resend keeps its ticket.
//! - `take.lua` grants the queue lease and reads a batch. It always reads from the front, so the
//!   tickets of a worker that has died come first once its lease has expired.
//! - `release.lua` ends the lease and removes the decided tickets. A ticket leaves only here, so a
//!   crash can repeat a ticket, but cannot lose one.
//!
//! The sales are spread over a few partitions. Each partition has one hash tag, and a set of its
//! sales that have tickets, so that one script can update both a sale's Stream and that set.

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

const PUSH: &str = concat!(include_str!("common.lua"), include_str!("push.lua"));
const FIND: &str = concat!(include_str!("common.lua"), include_str!("find.lua"));
const BACKLOG: &str = concat!(include_str!("common.lua"), include_str!("backlog.lua"));
const TAKE: &str = concat!(include_str!("common.lua"), include_str!("take.lua"));
const RELEASE: &str = concat!(include_str!("common.lua"), include_str!("release.lua"));
/// Lists a partition's sales. Like `find.lua`, it checks first that its key exists, so a Redis that
/// holds no queue need not permit more commands than a gate uses.
const SALES: &str =
    "return redis.call('EXISTS', KEYS[1]) == 1 and redis.call('SMEMBERS', KEYS[1]) or {}";

/// This count is part of the stored format. With another count, tickets would not be found.
const PARTITIONS: u8 = 8;
const LEASE_DURATION: Duration = Duration::from_secs(3);

pub struct StreamQueue {
    redis: Redis,
    keys: Keyspace,
    partitions: Vec<Tag>,
}

/// A Stream entry's id, time of arrival and body. The list is empty if there is no such entry.
type RawEntry = Vec<Vec<u8>>;

impl StreamQueue {
    pub fn new(redis: Redis, keys: Keyspace) -> Self {
        Self { partitions: keys.spread_tags(&"_", "queue", PARTITIONS), redis, keys }
    }

    async fn call<T: FromRedisValue + Send + 'static>(
        &self,
        text: &str,
        sale: &SaleId,
        add_arguments: impl FnOnce(&mut Pipeline),
    ) -> Result<T> {
        let [.., pick] = self.keys.fingerprint(&[sale.as_str().as_bytes()]).to_le_bytes();
        let tag = &self.partitions[usize::from(pick % PARTITIONS)];
        // The lease's key is named `turn`. Key names are part of the stored format.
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
        let (head, length, known, arrived_at): (_, _, Vec<RawEntry>, _) = call.await?;
        // The script has done the same as `admit`, so it need not send the new tickets back.
        let mut is_new = known.iter().map(Vec::is_empty);
        arrivals.orders.retain(|_| is_new.next() == Some(true));
        let arrived_at =
            Timestamp::from_microsecond(arrived_at).map_err(|_| LedgerError::QueueDown)?;
        let mut state = QueueState::new(head, length, known.into_iter().filter_map(to_ticket));
        state.admit(&arrivals, arrived_at);
        Ok(Some(state))
    }

    async fn find(&self, sale: &SaleId, ids: Vec<OrderId>) -> Result<QueueState> {
        let call = self.call(FIND, sale, |call| {
            call.arg(ids.iter().map(OrderId::as_str).collect::<Vec<_>>());
        });
        let (head, length, known): (_, _, Vec<RawEntry>) = call.await?;
        Ok(QueueState::new(head, length, known.into_iter().filter_map(to_ticket)))
    }

    async fn backlog(&self, sale: &SaleId) -> Result<Backlog> {
        let (tickets, arrived_at, seconds, micros): (_, Vec<u8>, i64, i64) =
            self.call(BACKLOG, sale, |_| {}).await?;
        Ok(Backlog::new(tickets, number(&arrived_at), seconds * 1_000_000 + micros))
    }

    async fn take(&self, sale: &SaleId) -> Result<Front<Box<dyn QueueLease + '_>>> {
        let token = Uuid::new_v4().to_string();
        let call = self.call(TAKE, sale, |call| {
            call.arg(&token).arg(LEASE_DURATION.as_millis()).arg(TICKETS_PER_LEASE);
        });
        let (head, front): (Option<i64>, Vec<RawEntry>) = call.await?;
        let Some(head) = head else { return Ok(Front::Empty) };
        if front.is_empty() {
            return Ok(Front::Busy { head });
        }
        let ids_and_times = front.iter().map(|raw| (raw[0].clone(), raw[1].clone())).collect();
        let lease = StreamLease { queue: self, sale: sale.clone(), token, ids_and_times };
        Ok(Front::Taken(front.into_iter().filter_map(to_ticket).collect(), Box::new(lease)))
    }

    async fn sales_with_tickets(&self) -> Result<Vec<SaleId>> {
        let of_partition = |tag| self.ask::<Vec<String>>(tag, script(SALES, &[tag.key("sales")]));
        let names = try_join_all(self.partitions.iter().map(of_partition)).await?;
        Ok(names.iter().flatten().filter_map(|name| name.parse().ok()).collect())
    }

    fn is_in_ledger(&self) -> bool {
        false
    }
}

fn to_ticket(raw: RawEntry) -> Option<StoredTicket> {
    let [id, arrived_at, body] = raw.try_into().ok()?;
    Some(StoredTicket { number: number(&id).unwrap_or(0), arrived_at: number(&arrived_at), body })
}

fn number(text: &[u8]) -> Option<i64> {
    str::from_utf8(text).ok()?.split('-').next()?.parse().ok()
}

struct StreamLease<'a> {
    queue: &'a StreamQueue,
    sale: SaleId,
    token: String,
    /// The id and the time of each entry that was taken.
    ids_and_times: Vec<(Vec<u8>, Vec<u8>)>,
}

#[async_trait]
impl QueueLease for StreamLease<'_> {
    async fn release(self: Box<Self>, outcome: LeaseOutcome<'_>) -> Result<()> {
        let (leaving, decided) = match outcome {
            LeaseOutcome::Decided(tickets) => (&self.ids_and_times[..tickets.len()], tickets),
            LeaseOutcome::Unreadable(_) => (&self.ids_and_times[..1], &[][..]),
            LeaseOutcome::Undecided => (&[][..], &[][..]),
        };
        let call = self.queue.call(RELEASE, &self.sale, |call| {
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
