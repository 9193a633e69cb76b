//! A server's process and folder, which are removed when the tests end, even if they crash.

use std::{
    env,
    fs::{self, File},
    io::{BufRead, BufReader},
    iter,
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use super::{limit_file_size, signal};

/// A shell script that starts the server, and kills it when the tests' end of the pipe closes.
const WATCHDOG: &str =
    r#"trap "" XFSZ; "$@" >&2 & server=$!; echo $server; read -r _; kill -9 $server; wait"#;

pub struct Folder {
    pub path: PathBuf,
    /// A shell that removes the folder when its pipe closes. `Drop` is not enough: a static is
    /// never dropped.
    remover: Child,
}

impl Folder {
    pub fn new(prefix: &str) -> Self {
        let path = tempfile::Builder::new().prefix(prefix).tempdir().unwrap().keep();
        let mut remover = Command::new("/bin/sh");
        remover.args(["-c", r#"read -r _; rm -rf "$0""#]).arg(&path).stdin(Stdio::piped());
        Self { path, remover: remover.spawn().unwrap() }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.remover.wait().unwrap();
    }
}

pub struct ServerProcess {
    program: PathBuf,
    options: Vec<String>,
    watchdog: Child,
    process_id: u32,
    folder: Folder,
}

impl ServerProcess {
    pub fn start(program: PathBuf, options: Vec<String>, folder: Folder) -> Self {
        let (watchdog, process_id) = launch(&program, &options, &folder.path);
        Self { program, options, watchdog, process_id, folder }
    }

    /// Kills the server with SIGKILL. Its data stays.
    pub fn kill(&mut self) {
        drop(self.watchdog.stdin.take());
        self.watchdog.wait().unwrap();
    }

    pub fn restart(&mut self) {
        self.kill();
        (self.watchdog, self.process_id) = launch(&self.program, &self.options, &self.folder.path);
    }

    /// Takes effect at the next start.
    pub fn add_option(&mut self, option: String) {
        self.options.push(option);
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path.join(file)
    }

    pub fn signal(&self, name: &str) {
        signal(self.process_id, name);
    }

    /// Makes the server's writes fail until its next start.
    pub fn fill_disk(&self) {
        limit_file_size(self.process_id, 0);
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        self.kill();
    }
}

fn launch(program: &Path, options: &[String], folder: &Path) -> (Child, u32) {
    let mut watchdog = Command::new("/bin/sh");
    watchdog.args(["-c", WATCHDOG, "watchdog"]).arg(program).args(options);
    watchdog.stderr(File::create(folder.join("log")).unwrap());
    let mut watchdog = watchdog.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(watchdog.stdout.take().unwrap()).lines().next();
    (watchdog, line.unwrap().unwrap().parse().unwrap())
}

/// Picks a port below those that the system hands out, so that no connection takes it during a
/// restart. The port 10,000 above it, which a Redis Cluster's members use, is free and below them
/// too.
pub fn free_port() -> u16 {
    let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
    let mut ports = iter::repeat_with(|| fastrand::u16(12_768..22_768));
    ports.find(|&port| is_free(port) && is_free(port + 10_000)).unwrap()
}

pub fn installed(program: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
    let found = folders.map(|folder| folder.join(program)).find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("{program} is missing; scripts/test installs it"))
}
