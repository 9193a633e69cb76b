//! Connecting to the host that can be written.
//!
//! With several hosts, a node watches each of them over a connection of its own, so that a silent
//! host delays no news of the others. `host_choice` picks one from what the watchers see.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use mysql_async::Conn;
use tokio::{
    sync::{OnceCell, watch},
    time::sleep,
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Address,
    connection::{REPLY_TIMEOUT, within},
    dial::Dialer,
    host_choice::HostChoice,
    host_state::HostState,
};
use crate::ledger::fault::{Fault, FaultKind, Result};

const BETWEEN_CHECKS: Duration = Duration::from_secs(1);
const BETWEEN_CHECKS_WITH_NO_HOST: Duration = Duration::from_millis(250);

pub(super) struct Hosts {
    dialers: Vec<Arc<Dialer>>,
    /// Set by the first connection, if there are several hosts.
    watchers: OnceCell<Watchers>,
}

struct Watchers {
    choice: watch::Sender<HostChoice>,
    _tasks: Vec<AbortOnDropHandle<()>>,
}

impl Hosts {
    pub fn new(address: Address) -> Self {
        let dialers = address.hosts.into_iter().map(|host| Arc::new(Dialer::new(host))).collect();
        Self { dialers, watchers: OnceCell::new() }
    }

    pub async fn connect(&self) -> Result<Conn> {
        if let [only] = &self.dialers[..] {
            return within(REPLY_TIMEOUT, only.dial()).await;
        }
        let choice = &self.watchers.get_or_init(|| Watchers::start(&self.dialers)).await.choice;
        let temporary = |cause| Fault::new(FaultKind::Temporary, cause);
        let at = choice.borrow().current().map_err(temporary)?;
        let (mut conn, mut changes, asked) = (None, choice.subscribe(), Instant::now());
        let moved = || temporary("the node has moved to another host".into());
        let answer = tokio::select! {
            answer = check(&self.dialers[at], &mut conn) => answer,
            _ = changes.wait_for(|choice| choice.current() != Ok(at)) => return Err(moved()),
        };
        match answer {
            // A host that has no room for one more connection still serves those that the node has.
            Err(fault) if fault.kind == FaultKind::Temporary => return Err(fault),
            answer => note(choice, at, answer, asked),
        }
        let is_still_current = choice.borrow().current().map_err(temporary)? == at;
        conn.filter(|_| is_still_current).ok_or_else(moved)
    }

    /// Whether the connection leads to the host that the node uses now.
    pub fn is_current(&self, conn: &Conn) -> bool {
        self.watchers.get().is_none_or(|watchers| {
            let current = watchers.choice.borrow().current();
            current.is_ok_and(|at| self.dialers[at].host.has_same_address(conn.opts()))
        })
    }
}

impl Watchers {
    /// Hears every host first, since a second writable one must not be missed.
    async fn start(dialers: &[Arc<Dialer>]) -> Self {
        let first_check = async |dialer: &Arc<Dialer>| {
            (dialer.host.to_string(), state_of(check(dialer, &mut None).await))
        };
        let states = join_all(dialers.iter().map(first_check)).await;
        let choice = watch::Sender::new(HostChoice::new(states.into_iter(), Instant::now()));
        if let Ok(at) = choice.borrow().current() {
            tracing::info!("this node uses the database host {}", dialers[at].host);
        }
        let spawn = |(at, dialer): (usize, &Arc<Dialer>)| {
            AbortOnDropHandle::new(tokio::spawn(watch_host(dialer.clone(), at, choice.clone())))
        };
        Self { _tasks: dialers.iter().enumerate().map(spawn).collect(), choice }
    }
}

async fn watch_host(dialer: Arc<Dialer>, at: usize, choice: watch::Sender<HostChoice>) {
    let mut conn = None;
    loop {
        let asked = Instant::now();
        note(&choice, at, check(&dialer, &mut conn).await, asked);
        if choice.borrow().current().is_ok() {
            sleep(BETWEEN_CHECKS).await;
        } else {
            // A failover may point the host's name at another server.
            conn = None;
            sleep(BETWEEN_CHECKS_WITH_NO_HOST).await;
        }
    }
}

fn note(choice: &watch::Sender<HostChoice>, at: usize, answer: Result<HostState>, asked: Instant) {
    choice.send_modify(|choice| choice.note(at, state_of(answer), asked, Instant::now()));
}

fn state_of(answer: Result<HostState>) -> HostState {
    answer.unwrap_or_else(|fault| HostState::Unusable(fault.message))
}

/// Asks over `kept`, or over a new connection if that is missing or closed. Keeps the one that answers.
async fn check(dialer: &Dialer, kept: &mut Option<Conn>) -> Result<HostState> {
    let ask = async {
        if let Some(mut conn) = kept.take()
            && let Ok(state) = HostState::behind(&mut conn).await
        {
            return Ok((state, conn));
        }
        let mut conn = dialer.dial().await?;
        Ok((HostState::behind(&mut conn).await?, conn))
    };
    let (state, conn) = within(REPLY_TIMEOUT, ask).await?;
    *kept = Some(conn);
    Ok(state)
}
