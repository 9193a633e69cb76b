//! Everything that a seed decides. It does not decide the timing of threads and servers.

use std::{fmt, time::Duration};

use fastrand::Rng;

use super::{
    history::{Item, Sale, Status},
    setups::{SETUPS, Setup},
    wire::Trouble,
};
use crate::support::redis::Shape;

/// Faults begin within this time, and the clients go on for at least as long.
pub const FAULT_PERIOD: Duration = Duration::from_secs(6);

pub struct Plan {
    pub seed: u64,
    pub setup: &'static Setup,
    pub sales: Vec<PlannedSale>,
    /// In the order of their starts.
    pub faults: Vec<Fault>,
    /// The types of events that are sent as webhooks. With none, the nodes get no URL.
    pub sent_types: &'static [Status],
}

#[derive(Debug)]
pub struct PlannedSale {
    pub id: &'static str,
    pub shoppers: usize,
    pub terms: Sale,
    pub mix: Mix,
}

#[derive(Debug)]
pub struct Mix {
    /// What a client does next, by weight.
    pub actions: [(Action, usize); 6],
    pub buyers: u32,
    pub largest_restock: i64,
}

#[derive(Debug, Clone, Copy)]
pub enum Action {
    Order,
    Resend,
    Confirm,
    Cancel,
    Refund,
    Read,
}

#[derive(Debug, Clone, Copy)]
pub struct Fault {
    pub target: Target,
    pub kind: FaultKind,
    /// The fault starts later if its target's previous fault has not ended.
    pub start: Duration,
    pub length: Duration,
}

/// A part, and the number of its node or shard.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Target(pub Part, pub usize);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part {
    Node,
    Database,
    Redis,
    WireToNode,
    WireToDatabase,
    WireToRedis,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FaultKind {
    Kill,
    Freeze,
    FullDisk,
    Flush,
    Wire(Trouble),
    /// The ledger is copied at the fault's start, and replaced at its end.
    Replace(Replacement),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Replacement {
    /// A failover that loses nothing.
    CurrentReplica,
    LaggingReplica,
    /// It is loaded under the running nodes.
    Dump,
    /// A file from `stockgate backup`.
    Backup,
}

impl Plan {
    /// Any 14 seeds in a row cover every setup.
    pub fn of(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let setup = &SETUPS[usize::try_from((seed - 1) % SETUPS.len() as u64).unwrap()];
        let (mut faults, sales) = (faults(rng, setup), sales(rng));
        if let Some(replacement) = replacement(seed, setup) {
            add_replacement(&mut faults, rng, replacement);
        }
        faults.sort_by_key(|fault| fault.start);
        Self { seed, setup, sales, faults, sent_types: sent_types(rng) }
    }
}

fn sent_types(rng: &mut Rng) -> &'static [Status] {
    use Status::{Cancelled, Confirmed, Expired, Held, Rejected};
    const TYPES: &[Status] = &[Held, Confirmed, Cancelled, Expired, Rejected];
    rng.choice([&[], &TYPES[..4], TYPES]).unwrap()
}

/// One sale tests the guard alone. Several sales test shared transactions.
fn sales(rng: &mut Rng) -> Vec<PlannedSale> {
    let (ids, shoppers) = if rng.bool() {
        (&["drop"][..], 32)
    } else {
        (&["boots", "caps", "scarves", "socks"][..], 10)
    };
    ids.iter().map(|id| PlannedSale { id, shoppers, terms: terms(rng), mix: mix(rng) }).collect()
}

/// The stock is so scarce that the sale sells out again and again.
fn terms(rng: &mut Rng) -> Sale {
    let items = ["a", "b", "c"][..rng.usize(1..=3)].iter().map(|&sku| Item {
        sku: sku.into(),
        stock: rng.i64(5..50),
        limit_per_buyer: one_in(3, rng).then(|| rng.i64(1..=3)),
        ..Item::default()
    });
    Sale {
        items: items.collect(),
        limit_per_buyer: one_in(2, rng).then(|| rng.i64(2..=5)),
        hold_seconds: (!one_in(4, rng)).then(|| rng.i64(1..=2)),
        cooldown_seconds: one_in(6, rng).then_some(1),
        rewound: false,
    }
}

fn mix(rng: &mut Rng) -> Mix {
    let actions = [
        (Action::Order, 10),
        (Action::Resend, rng.usize(1..=5)),
        (Action::Confirm, rng.usize(1..=4)),
        (Action::Cancel, rng.usize(1..=4)),
        (Action::Refund, rng.usize(1..=4)),
        (Action::Read, 1),
    ];
    Mix { actions, buyers: rng.u32(20..200), largest_restock: rng.i64(4..25) }
}

fn faults(rng: &mut Rng, setup: &Setup) -> Vec<Fault> {
    let weighted_faults = weighted_faults(setup);
    let of_servers: Vec<_> =
        weighted_faults.iter().filter(|(_, kind)| !matches!(kind, FaultKind::Wire(_))).collect();
    // The first fault hits a server, so that one surely takes effect: a faulty wire may carry no
    // traffic.
    let mut picks = vec![*rng.choice(of_servers).unwrap()];
    picks.extend((0..rng.usize(3..=7)).map(|_| *rng.choice(&weighted_faults).unwrap()));

    let mut faults = Vec::new();
    for (part, kind) in picks {
        let ((start, length), count) = (timing(rng, kind), part.count_in(setup));
        let one = rng.usize(..count);
        let numbers = if one_in(part.odds_of_all_at_once(), rng) { 0..count } else { one..one + 1 };
        faults.extend(numbers.map(|n| Fault { target: Target(part, n), kind, start, length }));
    }
    faults
}

/// These take turns too. Five and 14 have no common factor, so any 70 seeds in a row cover each pair.
fn replacement(seed: u64, setup: &Setup) -> Option<Replacement> {
    match (seed % 5, setup.has_mysql) {
        (1, true) => Some(Replacement::LaggingReplica),
        (2, true) => Some(Replacement::Dump),
        (3, true) => Some(Replacement::CurrentReplica),
        (1 | 2, false) => Some(Replacement::Backup),
        _ => None,
    }
}

fn add_replacement(faults: &mut Vec<Fault>, rng: &mut Rng, replacement: Replacement) {
    let part = if replacement == Replacement::Backup { Part::Node } else { Part::Database };
    // Most is promised when every node lives, and that would otherwise be rare.
    if part == Part::Database && one_in(3, rng) {
        faults.retain(|fault| (fault.target.0, fault.kind) != (Part::Node, FaultKind::Kill));
    }
    let kind = FaultKind::Replace(replacement);
    let (start, length) = timing(rng, kind);
    faults.push(Fault { target: Target(part, 0), kind, start, length });
}

/// The possible faults, each repeated as often as its weight.
fn weighted_faults(setup: &Setup) -> Vec<(Part, FaultKind)> {
    use FaultKind::{Flush, Freeze, FullDisk, Kill, Wire};
    let wire = Trouble::ALL.map(Wire);
    // A node on SQLite is its own database.
    let node = if setup.has_mysql { &[Kill, Freeze][..] } else { &[Kill, Freeze, FullDisk] };
    let weighted = [
        (3, Part::Node, node),
        (2, Part::Database, &[Kill, Freeze, FullDisk]),
        (2, Part::Redis, &[Kill, Freeze, FullDisk]),
        (5, Part::Redis, &[Flush]),
        (1, Part::WireToNode, &wire),
        (2, Part::WireToDatabase, &wire),
        // This gets more weight, because few other faults leave a COMMIT's outcome unknown.
        (3, Part::WireToDatabase, &[Wire(Trouble::Flaky)]),
        (2, Part::WireToRedis, &wire),
    ];
    let present = weighted.into_iter().filter(|(_, part, _)| part.count_in(setup) > 0);
    let each = |(weight, part, kinds): (_, _, &[FaultKind])| {
        kinds.repeat(weight).into_iter().map(move |kind| (part, kind))
    };
    present.flat_map(each).collect()
}

/// Returns a fault's start and length.
fn timing(rng: &mut Rng, kind: FaultKind) -> (Duration, Duration) {
    let (latest, lengths) = match kind {
        // These outlast the leases and lock timeouts of 3 s, and sometimes a connection's timeout
        // of 5 s.
        FaultKind::Freeze | FaultKind::Wire(Trouble::Stalled) if one_in(3, rng) => {
            (FAULT_PERIOD / 3, 3200..5600)
        }
        FaultKind::Wire(Trouble::Flaky | Trouble::Slow) => (FAULT_PERIOD * 2 / 3, 800..2500),
        // A copy may be behind by less than a node's heartbeat, or by more than a hold.
        FaultKind::Replace(_) => (FAULT_PERIOD / 2, 200..2500),
        FaultKind::Flush => (FAULT_PERIOD, 0..1),
        _ => (FAULT_PERIOD, 50..1000),
    };
    let start = rng.u64(300..latest.as_millis().try_into().unwrap());
    (Duration::from_millis(start), Duration::from_millis(rng.u64(lengths)))
}

pub fn one_in(chances: u32, rng: &mut Rng) -> bool {
    rng.u32(..chances) == 0
}

impl Part {
    /// Nodes mostly fail alone, so that another goes on selling. Shards often fail together,
    /// because a sale uses few of them.
    fn odds_of_all_at_once(self) -> u32 {
        if matches!(self, Self::Redis | Self::WireToRedis) { 2 } else { 5 }
    }

    fn count_in(self, setup: &Setup) -> usize {
        match self {
            Self::Node | Self::WireToNode => setup.nodes.len(),
            Self::Database => setup.has_mysql.into(),
            Self::WireToDatabase => Self::Database.count_in(setup) * setup.nodes.len(),
            Self::Redis | Self::WireToRedis => setup.redis.map_or(0, Shape::shards),
        }
    }
}

impl Fault {
    pub fn label(&self) -> String {
        match self.kind {
            FaultKind::Wire(trouble) => format!("{:?} {trouble:?}", self.target.0),
            FaultKind::Replace(replacement) => format!("{replacement:?}"),
            kind => format!("{:?} {kind:?}", self.target.0),
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "seed {}, on {}: {:?}", self.seed, self.setup.name, self.setup.nodes)?;
        writeln!(f, "  webhooks: {:?}", self.sent_types)?;
        self.sales.iter().try_for_each(|sale| writeln!(f, "  {sale:?}"))?;
        self.faults.iter().try_for_each(|fault @ Fault { target, start, length, .. }| {
            writeln!(f, "  at {start:.2?} for {length:.2?}: {}, number {}", fault.label(), target.1)
        })
    }
}
