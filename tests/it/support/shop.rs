//! Real nodes on each kind of storage, and a way to keep their tickets waiting.

use serde_json::Value;

use super::{
    eventually,
    mysql::Mysql,
    redis::{Servers, Shape},
    server::{Api, Reply, Server},
    sqlite::Sqlite,
};

/// Makes each case a test under each setup.
macro_rules! for_each_setup {
    ($setups:tt: $($case:ident),+ $(,)?) => {
        $(mod $case { $crate::support::shop::for_each_setup!(@each $case $setups); })+
    };
    (@each $case:ident [$($name:ident),+]) => {$(
        #[test]
        fn $name() {
            super::$case($crate::support::shop::Setup::$name());
        }
    )+};
}
pub(crate) use for_each_setup;

#[derive(Clone, Copy)]
pub struct Setup {
    pub has_mysql: bool,
    /// The shape of the Redis that holds the queue.
    pub redis: Option<Shape>,
}

impl Setup {
    pub fn sqlite() -> Self {
        Self { has_mysql: false, redis: None }
    }

    pub fn mysql() -> Self {
        Self { has_mysql: true, redis: None }
    }

    pub fn redis() -> Self {
        Self { has_mysql: true, redis: Some(Shape::Single) }
    }

    pub fn cluster() -> Self {
        Self { has_mysql: true, redis: Some(Shape::Cluster) }
    }

    pub fn sqlite_and_redis() -> Self {
        Self { has_mysql: false, redis: Some(Shape::Single) }
    }

    pub fn database(self) -> Database {
        if self.has_mysql {
            Database::Mysql(Mysql::default())
        } else {
            Database::Sqlite(Sqlite::default())
        }
    }

    pub fn variables(self) -> String {
        queue_in(self.redis.map(Shape::shared_durable))
    }
}

pub fn queue_in(redis: Option<&Servers>) -> String {
    redis.map_or("STOCKGATE_QUEUE=sql".into(), |redis| {
        format!("STOCKGATE_QUEUE=redis STOCKGATE_REDIS={}", redis.url())
    })
}

pub enum Database {
    Sqlite(Sqlite),
    Mysql(Mysql),
}

impl Database {
    pub fn node(&self, variables: &str) -> Server {
        match self {
            Self::Sqlite(file) => Server::start_after(&format!(
                "export STOCKGATE_DATABASE=sqlite://{} {variables}",
                file.path().display()
            )),
            Self::Mysql(database) => database.node_with(variables),
        }
    }

    pub fn run(&self, sql: &str) {
        match self {
            Self::Sqlite(file) => file.connect().execute_batch(sql).unwrap(),
            Self::Mysql(database) => drop(database.root().run(sql)),
        }
    }

    /// Loads a fixture.
    pub fn load(&self, dump: &str) {
        match self {
            Self::Sqlite(file) => file.load(dump),
            Self::Mysql(_) => self.run(dump.trim_end()),
        }
    }

    pub fn count(&self, rows: &str) -> usize {
        match self {
            Self::Sqlite(file) => {
                let count = format!("SELECT count(*) FROM {rows}");
                file.connect().query_one(&count, (), |row| row.get::<_, u32>(0)).unwrap() as usize
            }
            Self::Mysql(database) => database.root().count(rows),
        }
    }

    /// Until [`Self::unblock_orders`], every batch that would store an order fails, so tickets stay
    /// queued.
    pub fn block_orders(&self) {
        let fail = match self {
            Self::Sqlite(_) => "BEGIN SELECT RAISE(ABORT, 'orders are blocked'); END",
            Self::Mysql(_) => "SIGNAL SQLSTATE '45000'",
        };
        self.run(&format!(
            "CREATE TRIGGER block_orders BEFORE INSERT ON stockgate_orders FOR EACH ROW {fail}"
        ));
    }

    pub fn unblock_orders(&self) {
        self.run("DROP TRIGGER block_orders");
    }
}

/// Two nodes, or one on SQLite, with the sale `drop`.
pub struct Shop {
    pub nodes: Vec<Server>,
    pub database: Database,
}

impl Shop {
    pub fn open(setup: Setup, terms: &Value) -> Self {
        Self::open_with(setup.database(), &setup.variables(), terms)
    }

    pub fn open_with(database: Database, variables: &str, terms: &Value) -> Self {
        let count = if matches!(database, Database::Mysql(_)) { 2 } else { 1 };
        let nodes: Vec<_> = (0..count).map(|_| database.node(variables)).collect();
        nodes[0].sale(terms);
        Self { nodes, database }
    }

    /// The sale on node `n`. The number wraps around.
    pub fn sale(&self, n: usize) -> Api {
        self.nodes[n % self.nodes.len()].the_sale()
    }

    /// Queues orders one by one, on alternate nodes. Each order's id is also its buyer.
    pub fn enqueue(&self, count: usize) -> Vec<String> {
        let sales: Vec<_> = (0..2).map(|n| respond_async(&self.sale(n))).collect();
        let ids: Vec<_> = (0..count).map(|n| format!("o{n}")).collect();
        for (n, id) in ids.iter().enumerate() {
            sales[n % 2].buy(id, id).expect(202);
        }
        ids
    }
}

pub fn respond_async(sale: &Api) -> Api {
    sale.with_header("prefer", "respond-async")
}

/// Resends after 503. A command that shares a batch with blocked tickets fails with them.
pub fn retry_on_503(send: impl Fn() -> Reply) -> Reply {
    let mut last = None;
    eventually(|| last.insert(send()).status != 503);
    last.unwrap()
}

/// Waits until the order is no longer queued, and returns it.
pub fn outcome(sale: &Api, id: &str) -> Value {
    let mut order = Value::Null;
    eventually(|| {
        order = retry_on_503(|| sale.get(&format!("/orders/{id}?wait=30"))).expect(200);
        order["status"] != "queued"
    });
    order
}

/// Checks that exactly these orders are decided, in this order, and that only the first `winners` win.
#[track_caller]
pub fn assert_served_in_order(sale: &Api, ids: &[String], winners: usize) {
    outcome(sale, ids.last().unwrap());
    assert_eq!(sale.order_ids("limit=1000"), ids);
    assert_eq!(sale.order_ids("limit=1000&status=rejected"), ids[winners..]);
}
