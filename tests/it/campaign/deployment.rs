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
    plan::{FAULT_PERIOD, Fault, FaultKind, Part, Plan, Target},
    replacing,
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
const RESTART_INTERVAL: Duration = Duration::from_millis(200);

/// The servers that are slow to start. They serve one seed after another, and never two at once.
#[derive(Default)]
pub struct ReusedServers {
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
        wires
            .iter()
            .zip(&servers.shards)
            .for_each(|(wire, shard)| wire.redirect_to(Some(shard.port)));
        Self { servers, wires }
    }
}

pub struct Deployment<'a> {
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
pub struct InjectedFault {
    pub fault: Fault,
    pub span: Span,
    pub healing_from: Timestamp,
}

impl<'a> Deployment<'a> {
    /// Every node gets `more_flags` beside its own.
    pub fn start(setup: &Setup, more_flags: &str, reused: &'a mut ReusedServers) -> Self {
        let ReusedServers { database, single, cluster } = reused;
        let database = setup.has_mysql.then(|| {
            let daemon = database.get_or_insert_with(|| Daemon::start(&[]));
            let tables = Mysql::on(daemon);
            (daemon, tables)
        });
        let redis = setup.redis.map(|shape| {
            let slot = if shape == Shape::Single { single } else { cluster };
            slot.get_or_insert_with(|| WiredRedis::start(shape))
        });
        let tables = database.as_ref().map(|(_, tables)| tables);
        let nodes = setup
            .nodes
            .iter()
            .map(|flags| Node::start(&format!("{flags} {more_flags}"), tables, redis.as_deref()));
        Self { nodes: nodes.collect(), database, redis }
    }

    /// Where clients find each node, also after its restart.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.nodes.iter().map(|node| node.from_clients.address).collect()
    }

    /// Injects the plan's faults, and returns once all have ended. Faults overlap, unless they have
    /// the same target.
    pub fn inject(&mut self, plan: &Plan) -> Vec<InjectedFault> {
        let began = Instant::now();
        let wait_until = move |time: Duration| sleep(time.saturating_sub(began.elapsed()));
        let mut rng = Rng::with_seed(plan.seed);
        thread::scope(|scope| {
            let threads = self.victims().into_iter().map(|(target, mut victim)| {
                let (faults, mut rng) = (plan.faults.iter(), rng.fork());
                let injected_faults =
                    faults.filter(move |fault| fault.target == target).filter_map(move |&fault| {
                        wait_until(fault.start);
                        victim.inject(fault, &mut rng)
                    });
                scope.spawn(|| injected_faults.collect::<Vec<_>>())
            });
            let threads: Vec<_> = threads.collect();
            wait_until(FAULT_PERIOD);
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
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
        if let Some((daemon, tables)) = &mut self.database {
            add(Part::Database, 0, Victim::Database(daemon, tables));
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
    Database(&'a mut Daemon, &'a Mysql),
    Redis(&'a mut Shard),
    Wire(&'a Wire),
}

impl Victim<'_> {
    /// Returns `None` if the fault was on a wire that carried no traffic.
    fn inject(&mut self, fault: Fault, rng: &mut Rng) -> Option<InjectedFault> {
        let from = Timestamp::now();
        self.begin(fault.kind, rng);
        sleep(fault.length);
        let healing_from = Timestamp::now();
        let took_effect = self.heal(fault.kind);
        let span = Span { from, until: Timestamp::now() };
        took_effect.then_some(InjectedFault { fault, span, healing_from })
    }

    fn begin(&mut self, kind: FaultKind, rng: &mut Rng) {
        match (self, kind) {
            (Self::Node(server, wire), FaultKind::Kill) => kill_node(server, wire),
            (Self::Node(server, _), FaultKind::FullDisk) => server.limit_file_size(0),
            (
                Self::Database(Daemon { process, .. }, ..) | Self::Redis(Shard { process, .. }),
                FaultKind::Kill,
            ) => process.kill(),
            (
                Self::Database(Daemon { process, .. }, ..) | Self::Redis(Shard { process, .. }),
                FaultKind::FullDisk,
            ) => process.fill_disk(),
            (Self::Node(server, _), FaultKind::Replace(_)) => replacing::back_up(server),
            (Self::Database(daemon, tables), FaultKind::Replace(replacement)) => {
                replacing::copy_database(daemon, tables, replacement);
            }
            (Self::Redis(shard), FaultKind::Flush) => shard.run("FLUSHALL"),
            (Self::Wire(wire), FaultKind::Wire(trouble)) => wire.trouble(trouble, rng.fork()),
            (victim, FaultKind::Freeze) => victim.signal("STOP"),
            _ => unreachable!("{kind:?} was planned for the wrong target"),
        }
    }

    fn heal(&mut self, kind: FaultKind) -> bool {
        match (self, kind) {
            (Self::Wire(wire), _) => return wire.mend(),
            (_, FaultKind::Flush) => {}
            (victim, FaultKind::Freeze) => victim.signal("CONT"),
            (Self::Node(server, _), FaultKind::FullDisk) => {
                server.limit_file_size(rlimit::INFINITY);
            }
            (Self::Database(daemon, tables), FaultKind::Replace(replacement)) => {
                replacing::replace_database(daemon, tables, replacement);
            }
            (Self::Node(server, wire), _) => {
                if matches!(kind, FaultKind::Replace(_)) {
                    kill_node(server, wire);
                    replacing::put_backup_in_place(server);
                }
                eventually(|| {
                    server.try_restart().inspect_err(|_| sleep(RESTART_INTERVAL)).is_ok()
                });
                wire.redirect_to(Some(server.api.address.port()));
            }
            // Restart after a full disk too, because each server stops itself when it cannot write
            // its log.
            (Self::Database(daemon, ..), _) => daemon.restart(),
            (Self::Redis(shard), _) => shard.restart(),
        }
        true
    }

    fn signal(&self, name: &str) {
        match self {
            Self::Node(server, _) => server.signal(name),
            Self::Database(daemon, ..) => daemon.signal(name),
            Self::Redis(shard) => shard.process.signal(name),
            Self::Wire(_) => unreachable!("a wire is no process"),
        }
    }
}

fn kill_node(server: &mut Server, wire: &Wire) {
    wire.redirect_to(None); // another seed's node may get its port
    server.kill();
}
