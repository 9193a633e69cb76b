//! A real MariaDB on a free port, or the MySQL whose `mysqld` is named in `TEST_MYSQLD`.

use std::{
    env,
    fs::{self, File},
    io::{BufRead, BufReader},
    iter,
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

use super::{eventually, signal, sql::Session};

/// Ends the server when the tests' end of the pipe closes, however they end.
const KEEPER: &str = r#""$@" >&2 & server=$!; echo $server; read -r _; kill -9 $server; wait"#;

/// For the tests that leave the server itself alone.
pub static SHARED: LazyLock<Daemon> = LazyLock::new(|| Daemon::start(&[]));

pub struct Daemon {
    pub port: u16,
    options: Vec<String>,
    keeper: Child,
    process_id: u32,
    folder: PathBuf,
    /// Removes the folder as the keeper ends the server, since a static is never dropped.
    sweeper: Child,
}

impl Daemon {
    pub fn start(options: &[&str]) -> Self {
        let folder = tempfile::Builder::new().prefix("stockgate-mysql-").tempdir().unwrap().keep();
        let mut sweeper = Command::new("/bin/sh");
        sweeper.args(["-c", r#"read -r _; rm -rf "$0""#]).arg(&folder).stdin(Stdio::piped());
        let sweeper = sweeper.spawn().unwrap();

        let mut common =
            vec!["--no-defaults".into(), format!("--datadir={}/data", folder.display())];
        common.extend(rustix::process::geteuid().is_root().then(|| "--user=root".into()));
        let mut install = match env::var_os("TEST_MYSQLD") {
            Some(mysqld) => (Command::new(mysqld), &["--initialize-insecure"][..]),
            None => (
                Command::new(mariadb("mariadb-install-db")),
                &["--auth-root-authentication-method=normal", "--skip-test-db"][..],
            ),
        };
        let installed = install.0.args(&common).args(install.1).output().unwrap();
        assert!(installed.status.success(), "{}", String::from_utf8_lossy(&installed.stderr));

        // Below the ports that the system hands out, so that no connection takes it during a restart.
        let mut ports = iter::repeat_with(|| fastrand::u16(10_000..32_768));
        let port = ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap();
        common.extend([format!("--port={port}"), format!("--socket={}/socket", folder.display())]);
        let settings = ["--bind-address=127.0.0.1", "--max-connections=1000", "--loose-mysqlx=OFF"];
        common.extend(settings.iter().chain(options).map(|&option| option.into()));
        let (keeper, process_id) = launch(&folder, &common);
        let daemon = Self { port, options: common, keeper, process_id, folder, sweeper };
        daemon.wait_until_up();
        daemon
    }

    /// kill -9. The data stays.
    pub fn kill(&mut self) {
        drop(self.keeper.stdin.take());
        self.keeper.wait().unwrap();
    }

    pub fn restart(&mut self) {
        self.kill();
        (self.keeper, self.process_id) = launch(&self.folder, &self.options);
        self.wait_until_up();
    }

    pub fn signal(&self, name: &str) {
        signal(self.process_id, name);
    }

    pub fn root(&self) -> Session {
        Session::root(self.port).unwrap()
    }

    fn wait_until_up(&self) {
        eventually(|| {
            let log = || fs::read_to_string(self.folder.join("log")).unwrap();
            assert!(!log().contains("Aborting"), "the database did not start:\n{}", log());
            Session::root(self.port).is_ok()
        });
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        self.sweeper.wait().unwrap();
    }
}

fn launch(folder: &Path, options: &[String]) -> (Child, u32) {
    let server = env::var_os("TEST_MYSQLD").map_or_else(|| mariadb("mariadbd"), PathBuf::from);
    let mut keeper = Command::new("/bin/sh");
    keeper.args(["-c", KEEPER, "keeper"]).arg(server).args(options);
    keeper.stderr(File::create(folder.join("log")).unwrap());
    let mut keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(keeper.stdout.take().unwrap()).lines().next();
    (keeper, line.unwrap().unwrap().parse().unwrap())
}

fn mariadb(program: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
    let found = folders.map(|folder| folder.join(program)).find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("{program} is missing; scripts/test installs it"))
}
