pub mod browser;
pub mod cli;
pub mod cluster;
pub mod commands;
pub mod daemon;
pub mod galera;
pub mod group_replication;
pub mod mysql;
pub mod process;
pub mod proxy;
pub mod random;
pub mod receiver;
pub mod redis;
pub mod relay;
pub mod replica;
pub mod rush;
pub mod sentinel;
pub mod server;
pub mod shop;
pub mod sql;
pub mod sqlite;
pub mod tls;
pub mod tokens;

use std::{
    process::Command,
    thread,
    time::{Duration, Instant},
};

/// Long enough for the slowest machine. It bounds a test that would hang, and measures nothing.
pub const FOREVER: Duration = Duration::from_mins(1);

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + FOREVER;
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}

/// Returns what the command printed.
#[track_caller]
pub fn assert_succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
    said
}

pub fn signal(process_id: u32, name: &str) {
    let kill = format!("kill -{name} {process_id}");
    assert!(Command::new("/bin/sh").args(["-c", &kill]).status().unwrap().success());
}

/// A limit on the size of files makes writes fail as a full disk does, and needs no root.
/// The process must ignore SIGXFSZ.
pub fn limit_file_size(process_id: u32, bytes: u64) {
    let (process, limits) = (process_id.try_into().unwrap(), (bytes, rlimit::INFINITY));
    rlimit::prlimit(process, rlimit::Resource::FSIZE, Some(limits), None).unwrap();
}

/// Runs `act` for each of `0..count`, on many threads at once. The results keep their order.
pub fn crowd<T: Send>(count: usize, act: impl Fn(usize) -> T + Sync) -> Vec<T> {
    const THREADS: usize = 32;
    let mut results: Vec<_> = thread::scope(|scope| {
        let act = &act;
        let share = move |first| (first..count).step_by(THREADS).map(|n| (n, act(n))).collect();
        let threads: Vec<_> = (0..THREADS).map(|first| scope.spawn(move || share(first))).collect();
        threads.into_iter().flat_map(|thread| -> Vec<_> { thread.join().unwrap() }).collect()
    });
    results.sort_by_key(|(n, _)| *n);
    results.into_iter().map(|(_, result)| result).collect()
}
