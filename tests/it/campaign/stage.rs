//! The servers of one seed, the wires between them, and the injection of faults.

use std::{
    net::SocketAddr,
    thread::{self, sleep},
    time::{Duration, Instant},
};

use fastrand::Rng;
use jiff::Timestamp;

use super::{
    history::Span,
    plan::{Fault, Harm, Part, Plan, STORM, Target},
    setups::Setup,
    wire::Wire,
};
use crate::support::{
    daemon::Daemon,
    eventually,
    mysql::Mysql,
    redis::{Servers, Shape, Shard},
    server::Server,
};

/// A node cannot start while its database is down.
const BETWEEN_STARTS: Duration = Duration::from_millis(200);

/// The servers that are slow to start. They serve one seed after another, and never two at once.
#[derive(Default)]
pub struct Backstage {
    database: Option<Daemon>,
    single: Option<WiredRedis>,
    cluster: Option<WiredRedis>,
}

struct WiredRedis {
    servers: Servers,
    wires: Vec<Wire>,
}

impl WiredRedis {
    fn start(shape: Shape) -> Self {
        let mut wires = Vec::new();
        let servers = Servers::start_each_with(shape, || {
            // A Cluster sends nodes to the ports that its shards announce.
            let port = wires.push_mut(Wire::to(None)).address.port();
            // With these settings, a crash of Redis must lose no ticket.
            format!("--appendonly yes --appendfsync always --cluster-announce-port {port}")
        });
        wires.iter().zip(&servers.shards).for_each(|(wire, shard)| wire.turn_to(Some(shard.port)));
        Self { servers, wires }
    }
}

pub struct Stage<'a> {
    nodes: Vec<Node>,
    database: Option<(&'a mut Daemon, Mysql)>,
    redis: Option<&'a mut WiredRedis>,
}

struct Node {
    server: Server,
    from_clients: Wire,
    to_database: Option<Wire>,
}

/// A fault that took effect, from just before it began until its target had recovered.
pub struct Blow {
    pub fault: Fault,
    pub span: Span,
}

impl<'a> Stage<'a> {
    pub fn set(setup: &Setup, backstage: &'a mut Backstage) -> Self {
        let Backstage { database, single, cluster } = backstage;
        let database = setup.has_mysql.then(|| {
            let daemon = database.get_or_insert_with(|| Daemon::start(&[]));
            let tables = Mysql::on(daemon);
            (daemon, tables)
        });
        let redis = setup.redis.map(|shape| {
            let kept = if shape == Shape::Single { single } else { cluster };
            kept.get_or_insert_with(|| WiredRedis::start(shape))
        });
        let tables = database.as_ref().map(|(_, tables)| tables);
        let nodes = setup.nodes.iter().map(|flags| Node::start(flags, tables, redis.as_deref()));
        Self { nodes: nodes.collect(), database, redis }
    }

    /// Where clients find each node, also after its restart.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.nodes.iter().map(|node| node.from_clients.address).collect()
    }

    /// Injects the plan's faults, and returns once all have ended. Faults overlap, unless they have the same
    /// target.
    pub fn suffer(&mut self, plan: &Plan) -> Vec<Blow> {
        let began = Instant::now();
        let wait_until = move |time: Duration| sleep(time.saturating_sub(began.elapsed()));
        let mut rng = Rng::with_seed(plan.seed);
        thread::scope(|scope| {
            let lanes = self.victims().into_iter().map(|(target, mut victim)| {
                let (faults, mut rng) = (plan.faults.iter(), rng.fork());
                let blows =
                    faults.filter(move |fault| fault.target == target).filter_map(move |&fault| {
                        wait_until(fault.start);
                        victim.suffer(fault, &mut rng)
                    });
                scope.spawn(|| blows.collect::<Vec<_>>())
            });
            let lanes: Vec<_> = lanes.collect();
            wait_until(STORM);
            lanes.into_iter().flat_map(|lane| lane.join().unwrap()).collect()
        })
    }

    fn victims(&mut self) -> Vec<(Target, Victim<'_>)> {
        let mut victims = Vec::new();
        let mut add = |part, n, victim| victims.push((Target(part, n), victim));
        for (n, Node { server, from_clients, to_database }) in self.nodes.iter_mut().enumerate() {
            add(Part::Node, n, Victim::Node(server, from_clients));
            add(Part::WireToNode, n, Victim::Wire(from_clients));
            if let Some(wire) = to_database {
                add(Part::WireToDatabase, n, Victim::Wire(wire));
            }
        }
        if let Some((daemon, _)) = &mut self.database {
            add(Part::Database, 0, Victim::Database(daemon));
        }
        if let Some(WiredRedis { servers, wires }) = &mut self.redis {
            for (n, (shard, wire)) in servers.shards.iter_mut().zip(wires).enumerate() {
                add(Part::Redis, n, Victim::Redis(shard));
                add(Part::WireToRedis, n, Victim::Wire(wire));
            }
        }
        victims
    }

    /// Leaves no data for the next seed's crashes to recover.
    pub fn clear(self) {
        drop(self.nodes);
        if let Some((_, tables)) = self.database {
            tables.root().run(&format!("DROP DATABASE {}", tables.name));
        }
        if let Some(redis) = self.redis {
            redis.servers.run_everywhere("FLUSHALL");
        }
    }
}

impl Node {
    fn start(flags: &str, tables: Option<&Mysql>, redis: Option<&WiredRedis>) -> Self {
        let mut flags = vec![flags.to_owned()];
        let to_database = tables.cloned().map(|mut tables| {
            let wire = Wire::to(Some(tables.port));
            tables.port = wire.address.port();
            flags.push(format!("--database {}", tables.url()));
            wire
        });
        flags.extend(redis.map(|WiredRedis { servers, wires }| {
            format!("--redis {}", servers.shape.url(wires[0].address.port()))
        }));
        let server = Server::start_after(&format!("trap '' XFSZ; set -- {}", flags.join(" ")));
        let from_clients = Wire::to(Some(server.api.address.port()));
        Self { server, from_clients, to_database }
    }
}

enum Victim<'a> {
    /// A node, and the wire that leads to it.
    Node(&'a mut Server, &'a Wire),
    Database(&'a mut Daemon),
    Redis(&'a mut Shard),
    Wire(&'a Wire),
}

impl Victim<'_> {
    /// Returns `None` if the fault was on a wire that carried no traffic.
    fn suffer(&mut self, fault: Fault, rng: &mut Rng) -> Option<Blow> {
        let from = Timestamp::now();
        self.hurt(fault.harm, rng);
        sleep(fault.length);
        let has_struck = self.heal(fault.harm);
        has_struck.then(|| Blow { fault, span: Span { from, until: Timestamp::now() } })
    }

    fn hurt(&mut self, harm: Harm, rng: &mut Rng) {
        match (self, harm) {
            (Self::Node(server, wire), Harm::Kill) => {
                wire.turn_to(None); // another seed's node may get its port
                server.kill();
            }
            (Self::Node(server, _), Harm::FullDisk) => server.limit_file_size(0),
            (
                Self::Database(Daemon { process, .. }) | Self::Redis(Shard { process, .. }),
                Harm::Kill,
            ) => process.kill(),
            (
                Self::Database(Daemon { process, .. }) | Self::Redis(Shard { process, .. }),
                Harm::FullDisk,
            ) => process.fill_disk(),
            (Self::Redis(shard), Harm::Flush) => shard.run("FLUSHALL"),
            (Self::Wire(wire), Harm::Wire(trouble)) => wire.trouble(trouble, rng.fork()),
            (victim, Harm::Freeze) => victim.signal("STOP"),
            _ => unreachable!("{harm:?} was planned for the wrong target"),
        }
    }

    fn heal(&mut self, harm: Harm) -> bool {
        match (self, harm) {
            (Self::Wire(wire), _) => return wire.mend(),
            (_, Harm::Flush) => {}
            (victim, Harm::Freeze) => victim.signal("CONT"),
            (Self::Node(server, _), Harm::FullDisk) => server.limit_file_size(rlimit::INFINITY),
            (Self::Node(server, wire), _) => {
                eventually(|| server.try_restart().inspect_err(|_| sleep(BETWEEN_STARTS)).is_ok());
                wire.turn_to(Some(server.api.address.port()));
            }
            // Restart after a full disk too, because each server stops itself when it cannot write its log.
            (Self::Database(daemon), _) => daemon.restart(),
            (Self::Redis(shard), _) => shard.restart(),
        }
        true
    }

    fn signal(&self, name: &str) {
        match self {
            Self::Node(server, _) => server.signal(name),
            Self::Database(daemon) => daemon.signal(name),
            Self::Redis(shard) => shard.process.signal(name),
            Self::Wire(_) => unreachable!("a wire is no process"),
        }
    }
}
