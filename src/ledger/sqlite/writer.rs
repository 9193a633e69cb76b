//! The thread that owns the store. A whole batch goes to it in one message, and back in one.

use std::{
    io,
    sync::{
        Arc, Weak,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::store::Store;
use crate::{
    domain::Decision,
    ledger::{Batch, LedgerError, Result},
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

pub(super) struct Writer {
    /// Needs no bound: each sender waits for its reply.
    jobs: mpsc::Sender<Job>,
    store: Weak<Mutex<Store>>,
}

impl Writer {
    pub fn start(store: Store) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel();
        let store = Arc::new(Mutex::new(store));
        let writer = Self { jobs: sender, store: Arc::downgrade(&store) };
        thread::Builder::new().name("ledger".into()).spawn(move || {
            let closer = work(&store, &jobs);
            store.lock().fold_log_into_file();
            drop(store);
            closer.map(|closer| closer.send(()))
        })?;
        Ok(writer)
    }

    pub async fn commit(&self, batch: Batch) -> Result<Decision> {
        self.send(|reply| Job::Commit(batch, reply)).await?
    }

    /// For one batch's reads by key, which cost about as much as waking the thread would. They
    /// run right here, on the caller's thread, unless the writer is at work.
    pub async fn peek<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if let Some(mut store) = self.store.upgrade().as_deref().and_then(Mutex::try_lock) {
            return question(&mut store);
        }
        self.ask(question).await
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

    /// One transaction that decides nothing.
    pub async fn write<T: Send + 'static>(
        &self,
        write: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.ask(|store| store.write(write)).await
    }

    pub async fn close(&self) {
        let _already_closed = self.send(Job::Close).await;
    }

    async fn send<T>(&self, job: impl FnOnce(oneshot::Sender<T>) -> Job) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.jobs.send(job(reply)).map_err(|_| LedgerError::closed())?;
        answer.await.map_err(|_| LedgerError::closed())
    }
}

/// Returns who asked it to stop, if anyone did.
fn work(store: &Mutex<Store>, jobs: &mpsc::Receiver<Job>) -> Option<oneshot::Sender<()>> {
    let mut closer = None;
    while closer.is_none() {
        let wait = if store.lock().do_a_chore() { Duration::ZERO } else { IDLE_WAKE };
        let first = match jobs.recv_timeout(wait) {
            Ok(job) => job,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => break,
        };
        let store = &mut *store.lock();
        let (mut batches, mut replies, mut commands) = (Vec::new(), Vec::new(), 0);
        for job in std::iter::once(first).chain(jobs.try_iter()).take(ROUND_JOBS) {
            match job {
                Job::Commit(batch, reply) => {
                    commands += batch.weight();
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
