//! Real Redis servers on free ports: one, or a Cluster of three shards.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    path::PathBuf,
    sync::{LazyLock, mpsc},
    thread,
    time::{Duration, Instant},
};

use redis::{Client, FromRedisValue, RedisResult, TlsCertificates};
use stockgate::redis::{Address, Redis};

use super::{
    FOREVER, eventually,
    process::{Folder, ServerProcess, free_port, installed},
    sql::wait_for,
    tls::Certificates,
};

/// For tests that do not stop or reconfigure the servers.
pub static SINGLE: LazyLock<Servers> = LazyLock::new(|| Servers::start(Shape::Single));
pub static CLUSTER: LazyLock<Servers> = LazyLock::new(|| Servers::start(Shape::Cluster));
/// The shared servers that have append-only files.
static DURABLE_SINGLE: LazyLock<Servers> = LazyLock::new(|| Servers::start_durable(Shape::Single));
static DURABLE_CLUSTER: LazyLock<Servers> =
    LazyLock::new(|| Servers::start_durable(Shape::Cluster));

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    Single,
    Cluster,
}

impl Shape {
    pub const BOTH: [Self; 2] = [Self::Single, Self::Cluster];

    pub fn shards(self) -> usize {
        if self == Self::Single { 1 } else { 3 }
    }

    pub fn url(self, port: u16) -> String {
        let kind = if self == Self::Cluster { "+cluster" } else { "" };
        format!("redis{kind}://127.0.0.1:{port}")
    }

    pub fn shared(self) -> &'static Servers {
        if self == Self::Single { &SINGLE } else { &CLUSTER }
    }

    pub fn shared_durable(self) -> &'static Servers {
        if self == Self::Single { &DURABLE_SINGLE } else { &DURABLE_CLUSTER }
    }
}

pub struct Shard {
    pub port: u16,
    pub process: ServerProcess,
    client: Client,
}

impl Shard {
    /// With no `settings`, Redis stores nothing on disk until it gets `SAVE`.
    pub fn start(shape: Shape, tls: Option<&Certificates>, settings: &str) -> Self {
        Self::start_program(installed("redis-server"), shape, tls, settings)
    }

    pub fn start_program(
        program: PathBuf,
        shape: Shape,
        tls: Option<&Certificates>,
        settings: &str,
    ) -> Self {
        Self::start_in(Folder::new("stockgate-redis-"), program, shape, tls, settings)
    }

    pub fn start_sentinel(tls: Option<&Certificates>, configuration: &str) -> Self {
        let folder = Folder::new("stockgate-sentinel-");
        let file = folder.path.join("sentinel.conf");
        fs::write(&file, configuration).unwrap();
        let settings = format!("{} --sentinel", file.display());
        Self::start_in(folder, installed("redis-server"), Shape::Single, tls, &settings)
    }

    fn start_in(
        folder: Folder,
        program: PathBuf,
        shape: Shape,
        tls: Option<&Certificates>,
        settings: &str,
    ) -> Self {
        let port = free_port();
        let mut options =
            vec![settings.into(), format!("--dir {} --bind 127.0.0.1", folder.path.display())];
        if shape == Shape::Cluster {
            options.push("--cluster-enabled yes --repl-diskless-sync no".into());
        }
        options.push(match tls {
            None => format!("--port {port}"),
            Some(Certificates { authority, certificate, key, .. }) => format!(
                "--port 0 --tls-port {port} --tls-cluster yes --tls-replication yes --tls-auth-clients no
                 --tls-ca-cert-file {authority} --tls-cert-file {certificate} --tls-key-file {key}"
            ),
        });
        let options =
            options.iter().flat_map(|words| words.split_whitespace()).chain(["--save", ""]);
        let process = ServerProcess::start(program, options.map(Into::into).collect(), folder);

        let client = match tls {
            None => Client::open(("127.0.0.1", port)),
            Some(tls) => Client::build_with_tls(
                format!("rediss://{}:{port}", tls.names[0]),
                TlsCertificates {
                    client_tls: None,
                    root_cert: Some(tls.authority_pem.clone().into()),
                },
            ),
        };
        let shard = Self { port, process, client: client.unwrap() };
        shard.wait_until_up();
        shard
    }

    /// Runs one command, given as words with spaces between.
    pub fn try_run<T: FromRedisValue>(&self, command: &str) -> RedisResult<T> {
        let words: Vec<_> = command.split_whitespace().collect();
        redis::cmd(words[0]).arg(&words[1..]).query(&mut self.client.get_connection()?)
    }

    #[track_caller]
    pub fn run<T: FromRedisValue>(&self, command: &str) -> T {
        self.try_run(command).unwrap()
    }

    pub fn restart(&mut self) {
        self.process.restart();
        self.wait_until_up();
    }

    fn wait_until_up(&self) {
        eventually(|| {
            let log = self.process.log();
            assert!(
                !log.contains("FATAL") && !log.contains("Failed"),
                "Redis did not start:\n{log}"
            );
            self.try_run::<()>("PING").is_ok()
        });
    }
}

pub struct Servers {
    pub shape: Shape,
    pub shards: Vec<Shard>,
}

impl Servers {
    pub fn start(shape: Shape) -> Self {
        Self::start_with(shape, None)
    }

    pub fn start_with(shape: Shape, tls: Option<&Certificates>) -> Self {
        Self::start_as(shape, || Shard::start(shape, tls, ""))
    }

    pub fn start_durable(shape: Shape) -> Self {
        Self::start_as(shape, || Shard::start(shape, None, "--appendonly yes"))
    }

    /// `settings` is called once for each shard.
    pub fn start_each_with(shape: Shape, mut settings: impl FnMut() -> String) -> Self {
        Self::start_as(shape, || Shard::start(shape, None, &settings()))
    }

    fn start_as(shape: Shape, mut start: impl FnMut() -> Shard) -> Self {
        let servers = Self { shape, shards: (0..shape.shards()).map(|_| start()).collect() };
        if shape == Shape::Cluster {
            for (n, shard) in servers.shards.iter().enumerate() {
                let slots: Vec<_> =
                    (n * 16_384 / 3..(n + 1) * 16_384 / 3).map(|slot| slot.to_string()).collect();
                shard.run::<()>(&format!("CLUSTER ADDSLOTS {}", slots.join(" ")));
                shard.run::<()>(&format!("CLUSTER SET-CONFIG-EPOCH {}", n + 1));
            }
            servers.shards.iter().for_each(|shard| servers.introduce(shard));
            servers.wait_for_cluster("cluster_state:ok");
        }
        servers
    }

    /// Adds a replica of the first shard, which takes over soon after that shard dies.
    pub fn add_replica(&mut self) {
        let (replica, primary) = (Shard::start(self.shape, None, ""), &self.shards[0]);
        self.introduce(&replica);
        let id: String = primary.run("CLUSTER MYID");
        eventually(|| replica.try_run::<()>(&format!("CLUSTER REPLICATE {id}")).is_ok());
        eventually(|| replica.run::<String>("INFO replication").contains("master_link_status:up"));
        self.shards.push(replica);
        self.run_everywhere("CONFIG SET cluster-node-timeout 1000");
        for shard in &self.shards {
            eventually(|| shard.run::<String>("CLUSTER NODES").contains(&format!("slave {id}")));
        }
    }

    fn introduce(&self, newcomer: &Shard) {
        for shard in &self.shards {
            newcomer.run::<()>(&format!("CLUSTER MEET 127.0.0.1 {}", shard.port));
        }
    }

    fn wait_for_cluster(&self, state: &str) {
        for shard in &self.shards {
            eventually(|| shard.run::<String>("CLUSTER INFO").contains(state));
        }
    }

    pub fn url(&self) -> String {
        self.shape.url(self.shards[0].port)
    }

    pub fn connect(&self) -> Redis {
        let mut address = Address::parse(&self.url()).unwrap();
        address.call_timeout = FOREVER; // a busy machine is no outage
        let redis = wait_for(Redis::connect(address)).unwrap();
        eventually(|| redis.is_up());
        redis
    }

    pub fn run_everywhere(&self, command: &str) {
        self.shards.iter().for_each(|shard| shard.run(command));
    }

    /// The servers that were masters at the start. Replicas come after them.
    pub fn masters(&self) -> &[Shard] {
        &self.shards[..self.shape.shards()]
    }

    pub fn keys(&self, pattern: &str) -> Vec<(&Shard, String)> {
        keys_of(&self.shards, pattern)
    }

    pub fn totals(&self, pattern: &str) -> BTreeMap<String, i64> {
        totals_of(&self.shards, pattern)
    }
}

/// The matching keys, each with its shard. A shard that is down is skipped.
fn keys_of<'a>(shards: &'a [Shard], pattern: &str) -> Vec<(&'a Shard, String)> {
    let of = |shard: &Shard| shard.try_run::<Vec<String>>(&format!("KEYS {pattern}"));
    let keys = shards.iter().map(|shard| (shard, of(shard).unwrap_or_default()));
    keys.flat_map(|(shard, keys)| keys.into_iter().map(move |key| (shard, key))).collect()
}

/// The fields of the hashes that match, added up.
pub fn totals_of(shards: &[Shard], pattern: &str) -> BTreeMap<String, i64> {
    let mut totals = BTreeMap::new();
    for (shard, key) in keys_of(shards, pattern) {
        // A replica in a Cluster has the key, and sends its readers to the primary.
        let fields: Vec<(String, i64)> =
            shard.try_run(&format!("HGETALL {key}")).unwrap_or_default();
        for (field, count) in fields {
            *totals.entry(field).or_default() += count;
        }
    }
    totals
}

/// The URL of a proxy to the shared server that delays every request.
pub fn slow_proxy(delay: Duration) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("redis://{}", listener.local_addr().unwrap());
    let relay = move |mut node: TcpStream| -> io::Result<()> {
        let mut server = TcpStream::connect(("127.0.0.1", SINGLE.shards[0].port))?;
        let (mut from, mut to) = (server.try_clone()?, node.try_clone()?);
        thread::spawn(move || io::copy(&mut from, &mut to));
        let (sender, held) = mpsc::channel::<(Instant, Vec<u8>)>();
        thread::spawn(move || {
            held.into_iter().try_for_each(|(due, bytes)| {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                server.write_all(&bytes)
            })
        });
        let mut bytes = vec![0; 1 << 16];
        while let read @ 1.. = node.read(&mut bytes)? {
            sender
                .send((Instant::now() + delay, bytes[..read].to_vec()))
                .map_err(io::Error::other)?;
        }
        Ok(())
    };
    thread::spawn(move || {
        for node in listener.incoming().flatten() {
            thread::spawn(move || relay(node));
        }
    });
    url
}
