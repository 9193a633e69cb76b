//! The process's runtime, open-file limit and signals.

use std::{io, num::NonZero, thread};

use anyhow::{Context, Result, anyhow, ensure};
use tokio::{
    runtime::{Builder, Runtime},
    signal::unix::{SignalKind, signal},
};

/// Connections may not use these, so that a crowd cannot stop the ledger from opening its files.
const RESERVED_FILES: u64 = 64;
const FEWEST_SOCKETS: u64 = 16;
const MAX_FILES: u64 = 1 << 20;

pub(super) fn runtime() -> io::Result<Runtime> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let mut builder =
        if cores > 2 { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    builder
        // The ledger's thread needs a core too.
        .worker_threads((cores - 1).max(1))
        // Finish a few requests while they are in the CPU's cache, before reading any more.
        .max_io_events_per_tick(32)
        .event_interval(255)
        .enable_all()
        .build()
}

/// Raises the open-file limit as far as it goes. Returns how many sockets then fit, besides the
/// `outbound` ones to other servers.
pub(super) fn raise_file_limit(outbound: u64) -> Result<usize> {
    let files =
        rlimit::increase_nofile_limit(MAX_FILES).context("cannot raise the open-file limit")?;
    let reserved = RESERVED_FILES + outbound;
    let least = reserved + FEWEST_SOCKETS;
    ensure!(
        files >= least,
        "the open-file limit, {files}, is too low; raise it to {least} or more"
    );
    let sockets = files.min(MAX_FILES) - reserved;
    // Linux stalls the process for tens of milliseconds each time that its table of files doubles.
    // Asking for a high descriptor does that once, now, and not as the crowd arrives.
    let _only_a_speed_up =
        rustix::io::fcntl_dupfd_cloexec(io::stderr(), sockets.min(60_000).try_into()?);
    Ok(sockets.try_into()?)
}

/// Listens for SIGTERM and Ctrl-C from this call on.
pub(super) fn stop_signal() -> Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Runs `work`, and drops it if `interrupted` completes first.
pub(super) async fn unless_interrupted<T>(
    interrupted: impl Future<Output = ()>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        biased;
        () = interrupted => Err(anyhow!("interrupted")),
        done = work => done,
    }
}

/// Combines the results of some work and of its cleanup, so that neither failure hides the other.
pub(super) fn combine_errors(worked: Result<()>, cleared_up: Result<()>) -> Result<()> {
    match (worked, cleared_up) {
        (Err(first), Err(second)) => Err(anyhow!("{first:#}\nstockgate: {second:#}")),
        (worked, cleared_up) => worked.and(cleared_up),
    }
}
