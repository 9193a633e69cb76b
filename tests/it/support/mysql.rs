//! An empty database on a real server, and a user with the documented privileges and no more.

use std::{
    io::Write,
    process::{Command, Stdio},
    sync::Arc,
};

use stockgate::ledger::{
    Ledger,
    mysql::Address,
    server::{Guard, ServerLedger, Settings},
};
use uuid::Uuid;

use super::{
    daemon::{Daemon, SHARED},
    process::installed,
    proxy::Proxy,
    redis::SINGLE,
    server::Server,
    sql::{Session, wait_for},
};

/// As it is written in a URL.
pub const PASSWORD: &str = "hunter2%40%2F%3A";

#[derive(Clone)]
pub struct Mysql {
    /// Of the database, and of its user.
    pub name: String,
    /// Where nodes connect.
    pub port: u16,
    server_port: u16,
}

impl Default for Mysql {
    fn default() -> Self {
        Self::on(&SHARED)
    }
}

impl Mysql {
    pub fn on(daemon: &Daemon) -> Self {
        Self::named(&format!("shop{}", &Uuid::new_v4().simple().to_string()[..12]), daemon)
    }

    pub fn named(name: &str, daemon: &Daemon) -> Self {
        daemon.root().run(&format!(
            "CREATE DATABASE {name} CHARSET latin1;
             CREATE USER {name} IDENTIFIED BY 'hunter2@/:';
             GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER ON {name}.* TO {name}"
        ));
        Self { name: name.into(), port: daemon.port, server_port: daemon.port }
    }

    /// The same database, reached through a proxy.
    pub fn proxied(&self) -> (Self, Proxy) {
        let proxy = Proxy::to(self.server_port);
        (Self { port: proxy.port, ..self.clone() }, proxy)
    }

    /// The same database, on another member of its cluster.
    pub fn through(&self, member: &Daemon) -> Self {
        member.root().run("SET wsrep_sync_wait = 1; SELECT 1");
        Self { name: self.name.clone(), port: member.port, server_port: member.port }
    }

    pub fn url(&self) -> String {
        self.url_on(&[self.port])
    }

    /// A URL with a host for each of these ports.
    pub fn url_on(&self, ports: &[u16]) -> String {
        let hosts: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
        format!("mysql://{0}:{PASSWORD}@{1}/{0}", self.name, hosts.join(","))
    }

    pub fn root(&self) -> Session {
        let mut session = Session::root(self.server_port).unwrap();
        session.run(&format!("USE {}", self.name));
        session
    }

    pub fn dump(&self) -> String {
        let dump = self.tool("mysqldump").args(["--single-transaction", "--hex-blob"]).output();
        let dump = dump.unwrap();
        assert!(dump.status.success(), "{}", String::from_utf8_lossy(&dump.stderr));
        String::from_utf8(dump.stdout).unwrap()
    }

    pub fn load(&self, dump: &str) {
        let mut load =
            self.tool("mysql").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        load.stdin.take().unwrap().write_all(dump.as_bytes()).unwrap();
        assert!(load.wait().unwrap().success());
    }

    fn tool(&self, program: &str) -> Command {
        let mut tool = Command::new(installed(program));
        let port = format!("--port={}", self.server_port);
        tool.args(["--no-defaults", "--host=127.0.0.1", &port, "--user=root", &self.name]);
        tool
    }

    /// The ids of the nodes' connections.
    pub fn connections(&self) -> Vec<String> {
        let select = "SELECT id FROM information_schema.processlist WHERE user =";
        self.root().run(&format!("{select} '{}' ORDER BY id", self.name))
    }

    pub fn try_open(&self, guard: Guard) -> anyhow::Result<Arc<dyn Ledger>> {
        let address = Address::parse(&self.url()).unwrap();
        let redis = (guard == Guard::RedisLock).then(|| SINGLE.connect());
        let settings = Settings { address, guard, allow_unsynced_commits: false, redis };
        Ok(Arc::new(wait_for(ServerLedger::open(settings))?))
    }

    pub fn ledger(&self, guard: Guard) -> Arc<dyn Ledger> {
        self.try_open(guard).unwrap()
    }

    /// A real process.
    pub fn node(&self, guard: Guard) -> Server {
        let redis =
            (guard == Guard::RedisLock).then(|| format!("STOCKGATE_REDIS={}", SINGLE.url()));
        self.node_with(&format!("STOCKGATE_GUARD={} {}", guard.as_str(), redis.unwrap_or_default()))
    }

    pub fn node_with(&self, variables: &str) -> Server {
        Server::start_after(&format!("export STOCKGATE_DATABASE={} {variables}", self.url()))
    }
}
