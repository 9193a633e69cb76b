//! The ways of running stockgate that the campaign takes in turn.

use crate::support::redis::Shape::{self, Cluster, Single};

pub struct Setup {
    pub name: &'static str,
    pub has_mysql: bool,
    pub redis: Option<Shape>,
    /// The flags of each node.
    pub nodes: &'static [&'static str],
}

pub static SETUPS: [Setup; 14] = [
    sqlite("sqlite", &[""]),
    mysql("mysql", None, &[""; 2]),
    mysql("pessimistic", None, &[GUARDS[0]; 2]),
    mysql("optimistic", None, &[GUARDS[1]; 2]),
    mysql("conditional", None, &[GUARDS[2]; 2]),
    mysql("mixed-guards", None, &GUARDS),
    mysql("redis-lock", Some(Single), &["--guard redis-lock"; 2]),
    mysql("gate-lua", Some(Single), &["--gate lua"; 2]),
    mysql("gate-watch", Some(Single), &["--gate watch"; 2]),
    mysql("gate-cluster", Some(Cluster), &["--gate lua --segments 8"; 2]),
    sqlite("sqlite-queue", &["--queue sql"]),
    mysql("sql-queue", None, &["--queue sql"; 2]),
    mysql("redis-queue", Some(Single), &["--queue redis"; 2]),
    mysql("everything", Some(Cluster), &["--gate lua --segments 8 --queue redis"; 2]),
];

const GUARDS: [&str; 3] = ["--guard pessimistic", "--guard optimistic", "--guard conditional"];

const fn sqlite(name: &'static str, nodes: &'static [&'static str]) -> Setup {
    Setup { name, has_mysql: false, redis: None, nodes }
}

const fn mysql(name: &'static str, redis: Option<Shape>, nodes: &'static [&'static str]) -> Setup {
    Setup { name, has_mysql: true, redis, nodes }
}
