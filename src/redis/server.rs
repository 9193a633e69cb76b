//! The connections in use, and whether Redis is up.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::{FromRedisValue, Pipeline};
use tokio::sync::{Notify, Semaphore};

use super::{
    Address, Down, Tag,
    connection::Connection,
    diagnosis,
    discovery::Discovery,
    fault::{Fault, Result},
    script,
};
use crate::{metrics::METRICS, plumbing::LogThrottle};

const MAX_DEDICATED_CONNECTIONS: usize = 8;
/// Servers and firewalls close an idle connection, and its next use would look like an outage.
const MAX_IDLE: Duration = Duration::from_secs(20);
/// This script runs in a transaction, so it needs what our calls need: the same rights, and room to
/// write.
const PROBE: &str = "redis.call('SET', KEYS[1], redis.call('TIME')[1], 'EX', 1)";

pub(super) struct Failure {
    /// The tag of the call that failed. In a Cluster, it names the shard to wait for.
    pub tag: Tag,
    pub fault: Fault,
}

pub(super) struct Server {
    pub discovery: Discovery,
    /// `None` while Redis is down.
    shared: Mutex<Option<Connection>>,
    /// Idle connections for `with_dedicated`, each with the time of its last use.
    spares: Mutex<Vec<(Connection, Instant)>>,
    permits: Semaphore,
    failure: Mutex<Option<Failure>>,
    has_failed: Notify,
    full_warnings: Mutex<LogThrottle>,
}

impl Server {
    /// The server counts as down until [`Self::reconnect`] succeeds.
    pub fn new(address: Address) -> Self {
        Self {
            discovery: Discovery::new(address),
            shared: Mutex::default(),
            spares: Mutex::default(),
            permits: Semaphore::new(MAX_DEDICATED_CONNECTIONS),
            failure: Mutex::default(),
            has_failed: Notify::new(),
            full_warnings: Mutex::default(),
        }
    }

    pub fn is_up(&self) -> bool {
        self.shared.lock().is_some()
    }

    pub fn holds_queue(&self) -> bool {
        self.discovery.address.holds_queue
    }

    pub async fn ask<T: FromRedisValue>(&self, tag: &Tag, commands: &Pipeline) -> Result<T, Down> {
        let mut shared = self.shared.lock().clone().ok_or(Down)?;
        shared.query(commands).await.map_err(|fault| self.fail(tag, fault))
    }

    /// Lends a connection that nothing else uses, because another caller's `EXEC` would end a `WATCH`.
    pub async fn with_dedicated<T>(
        &self,
        tag: &Tag,
        work: impl AsyncFnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T, Down> {
        let _permit = self.permits.acquire().await;
        if !self.is_up() {
            return Err(Down);
        }
        let spare = self.spares.lock().pop().filter(|(_, used)| used.elapsed() < MAX_IDLE);
        let mut dedicated = match spare {
            Some((spare, _)) => spare,
            None => self.discovery.connect_again().await.map_err(|fault| self.fail(tag, fault))?,
        };
        let result = work(&mut dedicated).await.map_err(|fault| self.fail(tag, fault))?;
        self.spares.lock().push((dedicated, Instant::now()));
        Ok(result)
    }

    /// Keeps the shared connection from being idle, and finds an outage or a failover before a
    /// buyer does.
    pub async fn ping(&self) -> Result<(), Down> {
        let mut shared = self.shared.lock().clone().ok_or(Down)?;
        let fail = |fault| self.fail(&Tag::any(), fault);
        self.ping_members(&mut shared).await.map_err(fail)?;
        self.discovery.check_master().await.map_err(fail)
    }

    /// Puts a new connection in use, if it can write under `tag`. A read would pass on a full
    /// server too.
    pub async fn reconnect(&self, tag: &Tag) -> Result<()> {
        let mut shared = self.discovery.connect().await?;
        self.ping_members(&mut shared).await?;
        let probed = shared.query::<()>(script(PROBE, &[tag.key("probe")]).atomic()).await;
        match probed {
            Err(fault) if self.tolerates(&fault) => {}
            // Each proxy has its own words for a script or a transaction that it does not take.
            Err(fault) if fault.code() == Some("ERR") && !fault.is_transient() => {
                return Err(Fault::Unsupported(fault.to_string()));
            }
            other => other?,
        }
        // A restart or a failover can bring other settings.
        if self.holds_queue()
            && let Some(fault) = diagnosis::find_fault(&self.discovery).await
            && !fault.is_transient()
        {
            return Err(fault);
        }
        self.spares.lock().clear();
        *self.shared.lock() = Some(shared);
        Ok(())
    }

    pub async fn next_failure(&self) -> Failure {
        loop {
            if let Some(failure) = self.failure.lock().take() {
                return failure;
            }
            self.has_failed.notified().await;
        }
    }

    /// Learns the members before the ping, so that a diagnosis can find the one that does not answer.
    async fn ping_members(&self, shared: &mut Connection) -> Result<()> {
        self.discovery.learn_members(shared).await?;
        shared.ping().await
    }

    /// Whether the fault is a full queue. That is not an outage, because only draining the queue
    /// makes room.
    fn tolerates(&self, fault: &Fault) -> bool {
        let is_full = self.holds_queue() && fault.is_out_of_memory();
        if is_full && self.full_warnings.lock().allow() {
            tracing::warn!("Redis is full, so new orders get 503; raise its maxmemory");
        }
        is_full
    }

    fn fail(&self, tag: &Tag, fault: Fault) -> Down {
        if !self.tolerates(&fault) && self.shared.lock().take().is_some() {
            *self.failure.lock() = Some(Failure { tag: tag.clone(), fault });
            self.has_failed.notify_one();
            METRICS.redis_outages.inc();
        }
        Down
    }
}
