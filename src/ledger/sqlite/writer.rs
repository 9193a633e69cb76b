//! The thread that owns the store. A whole batch goes to it in one message, and back in one.

use std::{
    io,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use tokio::sync::oneshot;

use super::{closed, file::LedgerFile, store::Store};
use crate::{
    domain::Decision,
    ledger::{Batch, Result},
};

/// How often an idle thread looks for chores.
const IDLE_WAKE: Duration = Duration::from_secs(1);
/// A transaction takes no further batch once it has this many commands.
const TRANSACTION_COMMANDS: usize = 4096;
/// Nor after this many jobs of any kind, so that a flood of reads cannot put it off.
const ROUND_JOBS: usize = 1024;

enum Job {
    Commit(Batch, oneshot::Sender<Result<Decision>>),
    Ask(Box<dyn FnOnce(&mut Store) + Send>),
    Close(oneshot::Sender<()>),
}

/// The channel needs no bound: each sender waits for its reply.
pub(super) struct Writer(mpsc::Sender<Job>);

impl Writer {
    pub fn start(mut store: Store, file: LedgerFile) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel();
        thread::Builder::new().name("ledger".into()).spawn(move || {
            let closer = work(&mut store, &jobs);
            drop(store);
            drop(file);
            closer.map(|closer| closer.send(()))
        })?;
        Ok(Self(sender))
    }

    pub async fn commit(&self, batch: Batch) -> Result<Decision> {
        self.send(|reply| Job::Commit(batch, reply)).await?
    }

    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.send(|reply| {
            Job::Ask(Box::new(move |store| {
                if !reply.is_closed() {
                    let _ = reply.send(question(store));
                }
            }))
        })
        .await?
    }

    pub async fn close(&self) {
        let _already_closed = self.send(Job::Close).await;
    }

    async fn send<T>(&self, job: impl FnOnce(oneshot::Sender<T>) -> Job) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.0.send(job(reply)).map_err(|_| closed())?;
        answer.await.map_err(|_| closed())
    }
}

/// Returns who asked it to stop, if anyone did.
fn work(store: &mut Store, jobs: &mpsc::Receiver<Job>) -> Option<oneshot::Sender<()>> {
    let mut closer = None;
    while closer.is_none() {
        let wait = if store.do_a_chore() { Duration::ZERO } else { IDLE_WAKE };
        let first = match jobs.recv_timeout(wait) {
            Ok(job) => job,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => break,
        };
        let (mut batches, mut replies, mut commands) = (Vec::new(), Vec::new(), 0);
        for job in std::iter::once(first).chain(jobs.try_iter()).take(ROUND_JOBS) {
            match job {
                Job::Commit(batch, reply) => {
                    commands += batch.commands.len();
                    batches.push(batch);
                    replies.push(reply);
                }
                Job::Ask(question) => question(store),
                Job::Close(reply) => closer = Some(reply),
            }
            if commands >= TRANSACTION_COMMANDS {
                break;
            }
        }
        for (reply, result) in replies.into_iter().zip(store.commit(&batches)) {
            let _ = reply.send(result);
        }
    }
    closer
}
