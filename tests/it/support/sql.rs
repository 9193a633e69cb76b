//! Plain SQL, for a test to inspect and change the database.

use std::{sync::LazyLock, thread};

use mysql_async::{Conn, OptsBuilder, Result, Row, Value, prelude::Queryable};
use tokio::runtime::Runtime;

/// Runs a future to its end, from any test, async or not.
pub fn wait_for<T: Send>(work: impl Future<Output = T> + Send) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    thread::scope(|scope| scope.spawn(|| RUNTIME.block_on(work)).join().unwrap())
}

pub struct Session(Conn);

impl Session {
    pub fn root(port: u16) -> Result<Self> {
        let opts = OptsBuilder::default().ip_or_hostname("127.0.0.1").tcp_port(port);
        wait_for(Conn::new(opts.user(Some("root")).prefer_socket(false))).map(Self)
    }

    /// The rows of the first statement, each as its values with spaces between.
    pub fn try_run(&mut self, sql: &str) -> Result<Vec<String>> {
        let text = |value| match value {
            Value::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            _ => "NULL".into(),
        };
        let line = |row: Row| row.unwrap().into_iter().map(text).collect::<Vec<_>>().join(" ");
        Ok(wait_for(self.0.query::<Row, _>(sql))?.into_iter().map(line).collect())
    }

    #[track_caller]
    pub fn run(&mut self, sql: &str) -> Vec<String> {
        self.try_run(sql).unwrap()
    }

    /// One column of the first row.
    #[track_caller]
    pub fn column(&mut self, sql: &str, name: &str) -> String {
        wait_for(self.0.query_first::<Row, _>(sql)).unwrap().unwrap().get(name).unwrap()
    }

    #[track_caller]
    pub fn count(&mut self, rows: &str) -> usize {
        self.run(&format!("SELECT COUNT(*) FROM {rows}"))[0].parse().unwrap()
    }
}
