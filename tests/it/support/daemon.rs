//! A real MariaDB on a free port, or the MySQL whose `mysqld` is named in `TEST_MYSQLD`.

use std::{env, path::PathBuf, process::Command, sync::LazyLock};

use super::{
    eventually,
    process::{Folder, ServerProcess, free_port, installed},
    sql::Session,
};

/// For tests that do not stop or reconfigure the server.
pub static SHARED: LazyLock<Daemon> = LazyLock::new(|| Daemon::start(&[]));

pub struct Daemon {
    pub port: u16,
    pub process: ServerProcess,
}

impl Daemon {
    pub fn start(options: &[&str]) -> Self {
        Self::start_as(env::var_os("TEST_MYSQLD").map(PathBuf::from), &[], options)
    }

    /// Starts `mysqld`, or MariaDB if that is `None`. `variables` are for its environment, as
    /// `NAME=VALUE`.
    pub fn start_as(mysqld: Option<PathBuf>, variables: &[String], options: &[&str]) -> Self {
        let folder = Folder::new("stockgate-mysql-");
        let mut common =
            vec!["--no-defaults".into(), format!("--datadir={}/data", folder.path.display())];
        // Each server gets its own folder, because at start it removes every temporary table that
        // it finds.
        common.push(format!("--tmpdir={}", folder.path.display()));
        common.extend(rustix::process::geteuid().is_root().then(|| "--user=root".into()));
        let mut install = match &mysqld {
            Some(mysqld) => (Command::new(mysqld), &["--initialize-insecure"][..]),
            None => (
                Command::new(installed("mariadb-install-db")),
                &["--auth-root-authentication-method=normal", "--skip-test-db"][..],
            ),
        };
        let made = install.0.args(&common).args(install.1).output().unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));

        let port = free_port();
        common.extend([
            format!("--port={port}"),
            format!("--socket={}/socket", folder.path.display()),
        ]);
        let settings = ["--bind-address=127.0.0.1", "--max-connections=1000", "--loose-mysqlx=OFF"];
        common.extend(settings.iter().chain(options).map(|&option| option.into()));
        let server = mysqld.unwrap_or_else(|| installed("mariadbd"));
        let words = [variables, &[server.display().to_string()], &common].concat();
        let daemon = Self { port, process: ServerProcess::start(installed("env"), words, folder) };
        daemon.wait_until_up();
        daemon
    }

    pub fn kill(&mut self) {
        self.process.kill();
    }

    pub fn restart(&mut self) {
        self.process.restart();
        self.wait_until_up();
    }

    /// Starts with a new `server_id`, as a replica with this data has.
    pub fn restart_as_another_server(&mut self) {
        self.process.add_option(format!("--server-id={}", fastrand::u32(2..)));
        self.restart();
    }

    /// The folder of the server's data.
    pub fn data(&self) -> PathBuf {
        self.process.path("data")
    }

    pub fn signal(&self, name: &str) {
        self.process.signal(name);
    }

    pub fn root(&self) -> Session {
        Session::root(self.port).unwrap()
    }

    fn wait_until_up(&self) {
        eventually(|| {
            let log = self.process.log();
            assert!(!log.contains("Aborting"), "the database did not start:\n{log}");
            Session::root(self.port).is_ok()
        });
    }
}
