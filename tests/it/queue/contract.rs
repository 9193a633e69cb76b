//! What every queue must do for its workers.

use std::{sync::Arc, time::Instant};

use jiff::Timestamp;
use stockgate::{
    admission::queue::StreamQueue,
    domain::{Command, Ticket},
    ledger::{
        Batch, Ledger,
        queue::{Arrivals, Front, LeaseOutcome, Queue, QueueLease, QueueState, TICKETS_PER_LEASE},
        server::Guard,
    },
    redis::Keyspace,
};

use crate::{
    ledger::{commit, sale, suite::Backend},
    support::{
        FOREVER,
        commands::request,
        shop::{Database, Setup, for_each_setup},
        sql::wait_for,
    },
};

for_each_setup!([sqlite, mysql, redis, cluster]:
    tickets_leave_from_the_front_and_only_once_decided,
    a_stale_worker_removes_no_later_ticket,
    rival_pushes_leave_no_gap_and_no_double,
);
for_each_setup!([mysql, redis, cluster]: one_worker_has_the_lease_and_a_silent_one_loses_it);
for_each_setup!([redis]: a_lease_takes_few_large_orders);

struct Fixture {
    queue: Arc<dyn Queue>,
    ledger: Arc<dyn Ledger>,
    _database: Database,
}

impl Fixture {
    fn new(setup: Setup) -> Self {
        let database = setup.database();
        let ledger = match &database {
            Database::Sqlite(file) => file.open(),
            Database::Mysql(database) => database.ledger(Guard::Conditional),
        };
        wait_for(commit(&*ledger, "s", &["put a=9999"]));
        let queue = match setup.redis {
            None => ledger.clone().queue(),
            Some(shape) => {
                Arc::new(StreamQueue::new(shape.shared().connect(), Keyspace::of(ledger.id())))
            }
        };
        Self { queue, ledger, _database: database }
    }

    async fn push(&self, ids: impl Iterator<Item = usize>, not_before: Timestamp) -> QueueState {
        let orders = ids.map(|id| request(&format!("{id} x a"))).collect();
        let arrivals = Arrivals { orders, not_before, max_backlog: 1500 };
        self.queue.push(&sale("s"), arrivals).await.unwrap().unwrap()
    }

    async fn take(&self) -> (Vec<Ticket>, Box<dyn QueueLease + '_>) {
        let deadline = Instant::now() + FOREVER;
        loop {
            if let Front::Taken(entries, lease) = self.queue.take(&sale("s")).await.unwrap() {
                return (entries.iter().map(|entry| entry.read().unwrap()).collect(), lease);
            }
            assert!(Instant::now() < deadline, "the lease was never granted");
            tokio::time::sleep(FOREVER / 1000).await;
        }
    }

    async fn decide(&self, tickets: &[Ticket], lease: Box<dyn QueueLease + '_>) {
        let redeem =
            Command::Redeem { tickets: tickets.into(), are_in_ledger: self.queue.is_in_ledger() };
        let batch = Batch {
            sale: sale("s"),
            commands: vec![redeem].into(),
            deadline: Instant::now() + FOREVER,
        };
        self.ledger.commit(batch).await.unwrap();
        lease.release(LeaseOutcome::Decided(tickets)).await.unwrap();
    }

    async fn position_of(&self, id: &str) -> Option<i64> {
        let line = self.queue.find(&sale("s"), vec![id.parse().unwrap()]).await.unwrap();
        line.places.values().next().map(|place| place.position)
    }
}

const ANY_TIME: Timestamp = Timestamp::UNIX_EPOCH;

fn tickets_of(line: QueueState) -> Vec<Ticket> {
    let mut tickets: Vec<_> = line.places.into_values().map(|place| place.ticket).collect();
    tickets.sort_by_key(|ticket| ticket.number);
    tickets
}

fn tickets_leave_from_the_front_and_only_once_decided(setup: Setup) {
    let fixture = Fixture::new(setup);
    wait_for(async {
        let tomorrow = Timestamp::from_second(Timestamp::now().as_second() + 86_400).unwrap();
        let mut issued = tickets_of(fixture.push(0..1000, ANY_TIME).await);
        let second = fixture.push(990..1990, tomorrow).await;
        assert_eq!(second.places.values().filter(|place| !place.is_new).count(), 10);
        issued.extend(tickets_of(second).split_off(10));
        assert!(
            issued
                .iter()
                .map(|ticket| ticket.order.id.to_string())
                .eq((0..1500).map(|n| n.to_string()))
        );
        assert!(issued[999].arrived_at < tomorrow && issued[1000].arrived_at == tomorrow);
        assert_eq!(fixture.queue.sales_with_tickets().await.unwrap(), [sale("s")]);

        let (tickets, lease) = fixture.take().await;
        assert_eq!(tickets, issued[..TICKETS_PER_LEASE]);
        lease.release(LeaseOutcome::Undecided).await.unwrap();
        let (again, lease) = fixture.take().await;
        assert_eq!(again, tickets);
        fixture.decide(&tickets[..600], lease).await;
        assert_eq!(
            [fixture.position_of("599").await, fixture.position_of("601").await],
            [None, Some(2)]
        );

        let (rest, lease) = fixture.take().await;
        assert_eq!(rest, issued[600..]);
        fixture.decide(&rest, lease).await;
        assert!(matches!(fixture.queue.take(&sale("s")).await, Ok(Front::Empty)));
        assert_eq!(fixture.queue.sales_with_tickets().await.unwrap(), []);
    });
    let keys = Keyspace::of(fixture.ledger.id()).tag(&"*", "*").key("*");
    assert!(setup.redis.is_none_or(|shape| shape.shared().keys(&keys).is_empty()));
}

fn a_stale_worker_removes_no_later_ticket(setup: Setup) {
    let fixture = Fixture::new(setup);
    wait_for(async {
        fixture.push(0..3, ANY_TIME).await;
        let (stale, stale_lease) = fixture.take().await;
        let (tickets, lease) = fixture.take().await;
        fixture.decide(&tickets, lease).await;
        let later = tickets_of(fixture.push(2..6, ANY_TIME).await);
        fixture.decide(&stale, stale_lease).await;
        assert_eq!(fixture.take().await.0, later);
        assert_eq!(fixture.position_of("2").await, Some(1));
    });
}

fn rival_pushes_leave_no_gap_and_no_double(setup: Setup) {
    let fixture = Fixture::new(setup);
    wait_for(async {
        let pushes = (0..40).map(|n| fixture.push(5 * n..5 * n + 20, ANY_TIME));
        let places =
            futures_util::future::join_all(pushes).await.into_iter().flat_map(|line| line.places);
        let mut issued: Vec<_> =
            places.filter(|(_, place)| place.is_new).map(|(_, place)| place.ticket).collect();
        issued.sort_by_key(|ticket| ticket.number);
        assert_eq!((issued.len(), issued[214].number - issued[0].number), (215, 214));
        assert_eq!(fixture.take().await.0, issued);
    });
}

fn one_worker_has_the_lease_and_a_silent_one_loses_it(setup: Setup) {
    let fixture = Fixture::new(setup);
    wait_for(async {
        fixture.push(0..3, ANY_TIME).await;
        let (tickets, silent) = fixture.take().await;
        let is_busy = async || matches!(fixture.queue.take(&sale("s")).await, Ok(Front::Busy { head }) if head == tickets[0].number);
        assert!(is_busy().await);
        let (again, _lease) = fixture.take().await;
        assert_eq!(again, tickets);
        silent.release(LeaseOutcome::Undecided).await.unwrap();
        assert!(is_busy().await);
    });
}

fn a_lease_takes_few_large_orders(setup: Setup) {
    let fixture = Fixture::new(setup);
    let lines: Vec<_> = (100..200).map(|n| format!("{n}{}", "鞋".repeat(125))).collect();
    let orders = (0..100).map(|id| request(&format!("{id} x {}", lines.join(" ")))).collect();
    wait_for(async {
        let arrivals = Arrivals { orders, not_before: ANY_TIME, max_backlog: 100 };
        fixture.queue.push(&sale("s"), arrivals).await.unwrap();
        assert_eq!(fixture.take().await.0.len(), 64);
    });
}
