//! A thread for the connections to one server. On the thread that serves HTTP, each reply would
//! wait behind a crowd's sockets, often while a lock is held.

use std::{io, thread};

use tokio::{
    runtime::{Builder, Handle},
    task::JoinHandle,
};
use tokio_util::sync::{CancellationToken, DropGuard};

/// Stopping or dropping this ends the thread and all of its tasks.
pub struct IoThread {
    runtime: Handle,
    running: DropGuard,
}

impl IoThread {
    pub fn start(name: &str) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (handle, stop) = (runtime.handle().clone(), CancellationToken::new());
        let running = stop.clone().drop_guard();
        thread::Builder::new()
            .name(name.into())
            .spawn(move || runtime.block_on(stop.cancelled()))?;
        Ok(Self { runtime: handle, running })
    }

    /// The work starts at once, and goes on if the caller does not wait for it.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.runtime.spawn(work)
    }

    pub fn stop(&self) {
        self.running.token().cancel();
    }
}
