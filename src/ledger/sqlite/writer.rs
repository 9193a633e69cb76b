//! The thread that writes. A whole batch goes to it in one message, and comes back in one.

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

use super::{id_index::IdIndex, transactions::Transactions};
use crate::{
    domain::Decision,
    ledger::{Batch, LedgerError, Result, fault},
};

/// How often an idle thread looks for maintenance work.
const IDLE_WAKE: Duration = Duration::from_secs(1);
/// A transaction takes no further batch once it has this many commands.
const TRANSACTION_COMMANDS: usize = 4096;
/// A transaction starts after this many jobs of any kind, so that a flood of reads cannot delay it.
const ROUND_JOBS: usize = 1024;

enum Job {
    Commit(Batch, oneshot::Sender<Result<Decision>>),
    Run(Box<dyn FnOnce(&mut Transactions) + Send>),
    Close(oneshot::Sender<()>),
}

pub(super) struct Writer {
    /// The channel needs no bound, since each sender waits for its reply.
    jobs: mpsc::Sender<Job>,
    transactions: Weak<Mutex<Transactions>>,
}

impl Writer {
    pub fn start(transactions: Transactions) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel();
        let transactions = Arc::new(Mutex::new(transactions));
        let writer = Self { jobs: sender, transactions: Arc::downgrade(&transactions) };
        thread::Builder::new().name("ledger".into()).spawn(move || {
            let closer = serve(&transactions, &jobs);
            transactions.lock().fold_log_into_file();
            drop(transactions);
            closer.map(|closer| closer.send(()))
        })?;
        Ok(writer)
    }

    pub async fn commit(&self, batch: Batch) -> Result<Decision> {
        self.send(|reply| Job::Commit(batch, reply)).await?
    }

    /// For short reads by key, which cost about as much as waking the thread would. So they run on
    /// the caller's thread, unless the writer is at work.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl AsyncFnOnce(&mut &Connection, &IdIndex) -> fault::Result<T> + Send + 'static,
    ) -> Result<T> {
        if let Some(mut transactions) =
            self.transactions.upgrade().as_deref().and_then(Mutex::try_lock)
        {
            return transactions.read(read);
        }
        self.run(|transactions| transactions.read(read)).await
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Transactions) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.send(|reply| {
            Job::Run(Box::new(move |transactions| {
                if !reply.is_closed() {
                    let _ = reply.send(work(transactions));
                }
            }))
        })
        .await?
    }

    /// Runs one transaction that decides nothing.
    pub async fn write<T: Send + 'static>(
        &self,
        write: impl AsyncFnOnce(&mut &Connection) -> fault::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(|transactions| transactions.write(write)).await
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
fn serve(
    transactions: &Mutex<Transactions>,
    jobs: &mpsc::Receiver<Job>,
) -> Option<oneshot::Sender<()>> {
    let mut closer = None;
    while closer.is_none() {
        let wait = if transactions.lock().maintenance_step() { Duration::ZERO } else { IDLE_WAKE };
        let first = match jobs.recv_timeout(wait) {
            Ok(job) => job,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => break,
        };
        let transactions = &mut *transactions.lock();
        let (mut batches, mut replies, mut commands) = (Vec::new(), Vec::new(), 0);
        for job in std::iter::once(first).chain(jobs.try_iter()).take(ROUND_JOBS) {
            match job {
                Job::Commit(batch, reply) => {
                    commands += batch.weight();
                    batches.push(batch);
                    replies.push(reply);
                }
                Job::Run(work) => work(transactions),
                Job::Close(reply) => closer = Some(reply),
            }
            if commands >= TRANSACTION_COMMANDS {
                break;
            }
        }
        for (reply, result) in replies.into_iter().zip(transactions.commit(&batches)) {
            let _ = reply.send(result);
        }
    }
    closer
}
