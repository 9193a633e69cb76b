//! A node's connections.

use std::collections::VecDeque;

use super::{
    Settings,
    fault::Result,
    link::{Link, Spares},
    session,
    tries::Tries,
};
use crate::ledger;

/// Opens as many connections as are asked for at once, and keeps them. Its callers set the bound.
pub(super) struct Pool {
    settings: Settings,
    spares: Spares,
}

impl Pool {
    pub fn new(settings: Settings) -> Self {
        Self { settings, spares: Spares::default() }
    }

    pub async fn link(&self) -> Result<Link> {
        if let Some(link) = Link::spare(&self.spares, VecDeque::pop_back) {
            return Ok(link);
        }
        let mut link = Link::connect(self.settings.address.0.clone(), self.spares.clone()).await?;
        match session::prepare(&mut link, self.settings.allow_unsynced_commits).await {
            Ok(()) => Ok(link),
            Err(fault) => {
                link.close();
                Err(fault)
            }
        }
    }

    /// For work that is safe to repeat.
    pub async fn persist<T, F>(
        &self,
        mut tries: Tries<'_>,
        work: impl Fn(Link) -> F,
    ) -> ledger::Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        loop {
            let outcome = match self.link().await {
                Ok(link) => work(link).await,
                Err(fault) => Err(fault),
            };
            match outcome {
                Ok(value) => return Ok(tries.succeed(value)),
                Err(fault) => tries.recover_from(fault).await?,
            }
        }
    }

    /// The server drops silent connections, and may have no room for new ones when a rush comes.
    pub async fn keep_spares_awake(&self) {
        let count = self.spares.lock().len();
        for _ in 0..count {
            let Some(mut link) = Link::spare(&self.spares, VecDeque::pop_front) else { return };
            let _closed_if_it_fails = link.query("DO 0").await;
        }
    }

    /// Says goodbye, so that the server logs no aborted connections.
    pub async fn close(&self) {
        let spares = std::mem::take(&mut *self.spares.lock());
        for spare in spares {
            let _already_gone = spare.conn.disconnect().await;
        }
    }
}
