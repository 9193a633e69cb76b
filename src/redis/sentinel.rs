//! Asks the Sentinels which server is the master.
//!
//! All Sentinels are asked at once, and the answer with the highest epoch wins, because a Sentinel
//! that has missed a failover still names the old master.
//!
//! The redis crate's Sentinel client is not used. It believes the first Sentinel that names a live
//! master, and it needs `ROLE` or `INFO` on that master, which the documented user may not run.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicBool, Ordering},
};

use futures_util::future::join_all;
use parking_lot::Mutex;
use redis::{FromRedisValue, Pipeline};

use super::{
    address::{Address, CALL_TIMEOUT, Host, Login},
    connection::Connection,
    fault::{Fault, Result, Role},
};

/// What a Sentinel knows about one server.
type Fields = HashMap<String, String>;

pub(super) struct Master {
    pub host: Host,
    /// Each failover raises the epoch.
    pub epoch: u64,
}

pub(super) struct Sentinels {
    /// The settings for a connection to a Sentinel.
    address: Address,
    master_name: String,
    all: Vec<Sentinel>,
}

struct Sentinel {
    host: Host,
    connection: Mutex<Option<Connection>>,
    is_logged_as_failing: AtomicBool,
}

impl Sentinels {
    pub fn new(address: &Address, master_name: &str, login: &Login) -> Self {
        let sentinels = address.hosts.iter().map(|host| Sentinel {
            host: host.clone(),
            connection: Mutex::default(),
            is_logged_as_failing: AtomicBool::new(false),
        });
        let (login, call_timeout) = (login.clone(), CALL_TIMEOUT);
        Self {
            address: Address { login, database: 0, call_timeout, ..address.clone() },
            master_name: master_name.into(),
            all: sentinels.collect(),
        }
    }

    /// Fails only if no Sentinel names a master.
    pub async fn master(&self) -> Result<Master> {
        newest(self.ask_all_for_master().await)
    }

    /// Like [`Self::master`], but logs each Sentinel that begins or ceases to fail. Nothing else
    /// would show that before a failover needs the Sentinel.
    pub async fn monitor_master(&self) -> Option<Master> {
        let answers = self.ask_all_for_master().await;
        for (sentinel, answer) in self.all.iter().zip(&answers) {
            match (sentinel.is_logged_as_failing.swap(answer.is_err(), Ordering::Relaxed), answer) {
                (false, Err(fault)) => tracing::warn!("cannot ask {}", fault.with_advice()),
                (true, Ok(_)) => tracing::info!("Sentinel {} answers again", sentinel.host),
                _ => {}
            }
        }
        newest(answers).ok()
    }

    /// The replicas that some Sentinel sees as healthy, and so may promote.
    pub async fn replicas(&self) -> Vec<Host> {
        let mut question = redis::pipe();
        question.cmd("SENTINEL").arg("REPLICAS").arg(&self.master_name);
        let answers = self.ask_all::<(Vec<Fields>,)>(&question).await;
        let replicas = answers.into_iter().flatten().flat_map(|(replicas,)| replicas);
        replicas
            .filter(|fields| fields.get("flags").is_some_and(|flags| flags == "slave"))
            .filter_map(|mut fields| {
                Some(Host::Tcp(fields.remove("ip")?, fields.get("port")?.parse().ok()?))
            })
            .collect()
    }

    async fn ask_all_for_master(&self) -> Vec<Result<Master>> {
        // In a failover, MASTER has the new epoch at once, but keeps the old address until the end.
        let mut question = redis::pipe();
        question.cmd("SENTINEL").arg("MASTER").arg(&self.master_name);
        question.cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(&self.master_name);
        let read = |(fields, (name, port)): (Fields, (String, u16))| Master {
            host: Host::Tcp(name, port),
            epoch: fields.get("config-epoch").and_then(|epoch| epoch.parse().ok()).unwrap_or(0),
        };
        self.ask_all(&question).await.into_iter().map(|answer| answer.map(read)).collect()
    }

    async fn ask_all<T: FromRedisValue>(&self, question: &Pipeline) -> Vec<Result<T>> {
        let answers = self.all.iter().map(async |sentinel| {
            let answer = sentinel.ask(&self.address, question).await;
            answer.map_err(|fault| fault.at(&sentinel.host, Role::Sentinel))
        });
        join_all(answers).await
    }
}

impl Sentinel {
    /// The connection is kept only if it works.
    async fn ask<T: FromRedisValue>(&self, address: &Address, question: &Pipeline) -> Result<T> {
        let kept = self.connection.lock().take();
        let mut connection = match kept {
            Some(connection) => connection,
            None => Connection::to_host(address, &self.host).await?,
        };
        let answer = connection.query_unmeasured(question).await?;
        *self.connection.lock() = Some(connection);
        Ok(answer)
    }
}

fn newest(answers: Vec<Result<Master>>) -> Result<Master> {
    let (mut masters, mut faults) = (Vec::new(), Vec::new());
    for answer in answers {
        match answer {
            Ok(master) => masters.push(master),
            Err(fault) => faults.push(fault),
        }
    }
    let newest = masters.into_iter().max_by_key(|master| master.epoch);
    newest.ok_or_else(|| Fault::most_serious(faults).expect("an address has a host"))
}
