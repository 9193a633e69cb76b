//! Two nodes in this process, on a real MySQL and a real Redis, whose writes are counted.

use std::{
    future,
    num::NonZero,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use async_trait::async_trait;
use futures_util::future::join_all;
use stockgate::{
    admission::{Admission, Settings, gate},
    domain::{Command, Decision, Event, Facts, Needs, Order, SaleId, SaleReport},
    ledger::{
        Batch, Ledger, OrderFilter, Page, Range, Result, outbox::Outbox, overview::Overview,
        queue::Queue, server::Guard,
    },
    redis::Keyspace,
};
use tokio::{runtime::Runtime, task::JoinHandle};

use crate::{
    ledger::{assert_books_add_up, sale},
    support::{
        commands::{command, summary},
        mysql::Mysql,
        redis::{Servers, Shape},
    },
};

#[derive(Clone, Copy)]
pub struct Setup {
    pub shape: Shape,
    pub method: gate::Method,
    pub segments: u8,
    pub timeout: Duration,
}

pub struct Shop {
    pub redis: &'static Servers,
    pub ledgers: [Arc<Watched>; 2],
    nodes: [Admission; 2],
    runtime: Runtime,
}

impl Shop {
    pub fn new(setup: Setup, terms: &str) -> Self {
        let (database, runtime) = (Mysql::default(), Runtime::new().unwrap());
        let ledgers = [(); 2].map(|()| {
            let (written, hangs) = Default::default();
            Arc::new(Watched { ledger: database.ledger(Guard::default()), written, hangs })
        });
        let start = |ledger: Arc<Watched>| {
            let Setup { shape, method, segments, timeout } = setup;
            let (redis, segments) = (shape.shared().connect(), NonZero::new(segments).unwrap());
            let gate = Some(gate::Settings { redis, method, segments, timeout });
            let _inside = runtime.enter();
            Admission::start(ledger, Settings { gate, ..Settings::default() })
        };
        let nodes = ledgers.clone().map(start);
        let shop = Self { redis: setup.shape.shared(), ledgers, nodes, runtime };
        assert!(shop.ask(0, terms).starts_with("new"));
        shop
    }

    pub fn ask_meanwhile(&self, node: usize, text: &str) -> JoinHandle<String> {
        let (node, command) = (self.nodes[node % 2].clone(), command(text));
        self.runtime.spawn(async move { summary(&node.submit(&sale("s"), command).await.unwrap()) })
    }

    pub fn ask(&self, node: usize, text: &str) -> String {
        self.runtime.block_on(self.ask_meanwhile(node, text)).unwrap()
    }

    /// Sends all orders at once, spread over the nodes. Returns how many got each of the given
    /// answers.
    pub fn rush<const N: usize>(
        &self,
        count: usize,
        text: impl Fn(usize) -> String,
        words: [&str; N],
    ) -> [usize; N] {
        let asking: Vec<_> = (0..count).map(|n| self.ask_meanwhile(n, &text(n))).collect();
        let answers: Vec<_> =
            self.runtime.block_on(join_all(asking)).into_iter().map(Result::unwrap).collect();
        self.runtime.block_on(assert_books_add_up(&*self.ledgers[0], "s"));
        words.map(|word| answers.iter().filter(|answer| answer.starts_with(word)).count())
    }

    /// How many orders have reached the write path since the last call.
    pub fn written(&self) -> usize {
        self.ledgers.iter().map(|ledger| ledger.written.swap(0, SeqCst)).sum()
    }

    /// A pattern that matches `key` in every segment.
    pub fn pattern(&self, key: &str) -> String {
        Keyspace::of(self.ledgers[0].id()).tag(&sale("s"), "gate:*").key(key)
    }

    pub fn taken(&self, sku: &str) -> i64 {
        self.redis
            .totals(&self.pattern("counts"))
            .get(&format!("taken:{sku}"))
            .copied()
            .unwrap_or(0)
    }

    pub fn left(&self, sku: &str) -> i64 {
        self.redis.totals(&self.pattern("counts"))[&format!("cap:{sku}")] - self.taken(sku)
    }

    pub fn set_every_cap(&self, sku: &str, units: i64) {
        for (shard, key) in self.redis.keys(&self.pattern("counts")) {
            shard.run::<()>(&format!("HSET {key} cap:{sku} {units}"));
        }
    }

    pub fn has_passes(&self) -> bool {
        !self.redis.keys(&self.pattern("passes")).is_empty()
    }
}

pub struct Watched {
    ledger: Arc<dyn Ledger>,
    written: AtomicUsize,
    /// While this is set, no commit begins or returns, as in a node that has died.
    pub hangs: AtomicBool,
}

#[async_trait]
impl Ledger for Watched {
    async fn commit(&self, batch: Batch) -> Result<Decision> {
        if self.hangs.load(SeqCst) {
            future::pending::<()>().await;
        }
        let orders = batch.commands.iter().filter(|command| matches!(command, Command::Place(_)));
        self.written.fetch_add(orders.count(), SeqCst);
        self.ledger.commit(batch).await
    }

    fn id(&self) -> &str {
        self.ledger.id()
    }

    async fn facts(&self, sale: &SaleId, needs: Needs) -> Result<Facts> {
        self.ledger.facts(sale, needs).await
    }

    async fn sale(&self, sale: &SaleId) -> Result<Option<SaleReport>> {
        self.ledger.sale(sale).await
    }

    async fn sales(&self, range: Range) -> Result<Page<(SaleId, SaleReport)>> {
        self.ledger.sales(range).await
    }

    async fn orders(
        &self,
        sale: &SaleId,
        filter: OrderFilter,
        range: Range,
    ) -> Result<Option<Page<Order>>> {
        self.ledger.orders(sale, filter, range).await
    }

    async fn events(&self, sale: &SaleId, range: Range) -> Result<Option<Vec<Event>>> {
        self.ledger.events(sale, range).await
    }

    async fn now(&self) -> Result<jiff::Timestamp> {
        self.ledger.now().await
    }

    async fn overview(&self) -> Result<Overview> {
        self.ledger.overview().await
    }

    async fn sales_with_due_holds(&self) -> Result<Vec<SaleId>> {
        self.ledger.sales_with_due_holds().await
    }

    async fn audit(&self, sale: &SaleId) -> Result<Option<Vec<String>>> {
        self.ledger.audit(sale).await
    }

    fn outbox(&self) -> &dyn Outbox {
        self.ledger.outbox()
    }

    fn queue(self: Arc<Self>) -> Arc<dyn Queue> {
        self.ledger.clone().queue()
    }

    async fn check_ready(&self) -> Result<()> {
        self.ledger.check_ready().await
    }

    async fn close(&self) {
        self.ledger.close().await;
    }
}
