//! The flags of a crowd, and its figures.

use std::{
    io::{self, Write},
    num::NonZero,
};

use anyhow::{Result, ensure};
use clap::value_parser;
use indicatif::HumanFloatCount;
use serde_json::{Value, json};

use super::format::{counted, number};
use crate::{
    bench::{Latencies, Load, Tally, Verdict},
    domain::Units,
};

const MAX_BUYERS: u64 = 1_000_000_000;
const SHARES: [f64; 3] = [0.5, 0.99, 1.0];

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// How many buyers want one unit each
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u64).range(1..=MAX_BUYERS))]
    pub buyers: u64,

    /// How many buyers ask at the same moment
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u16).range(1..))]
    connections: u16,
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Stock {
    /// How many units there are
    #[arg(long, default_value_t = 100)]
    #[arg(value_parser = value_parser!(u64).range(..=Units::MAX.0.unsigned_abs()))]
    pub stock: u64,
}

impl Flags {
    /// The number of connections, which is at most the number of buyers.
    pub fn connections(&self) -> usize {
        usize::from(self.connections).min(self.buyers.try_into().unwrap_or(usize::MAX))
    }

    /// Fails if the connections do not fit, because a run with fewer would measure something else.
    pub fn connections_within(&self, sockets: usize) -> Result<usize> {
        ensure!(
            self.connections() <= sockets,
            "the open-file limit leaves room for {sockets} connections; raise it, or lower --connections"
        );
        Ok(self.connections())
    }

    pub fn load(&self, &Stock { stock }: &Stock) -> Load {
        let (sales, connections) = (NonZero::<u16>::MIN, self.connections());
        Load { buyers: self.buyers, stock, sales, connections, rate: None }
    }
}

pub(super) fn announce(load: &Load, server: &str) -> String {
    let Load { buyers, stock, sales, connections, rate } = *load;
    let spread = if sales.get() > 1 { format!(" in each of {sales} sales") } else { String::new() };
    let pace = rate.map(|rate| format!(", at {} a second", number(rate.get()))).unwrap_or_default();
    let (units, connections) = (counted(stock, "unit"), counted(connections, "connection"));
    format!("{} buyers want {units}{spread}{pace}, over {connections} to {server}.", number(buyers))
}

pub(super) fn print_figures(
    out: &mut impl Write,
    tally: &Tally,
    verdict: &Verdict,
) -> io::Result<()> {
    let mut print = |name: &str, text: String| writeln!(out, "{name:<9} {text}");
    print("winners", number(tally.count("won")))?;
    for (outcome, &count) in tally.outcomes.iter().filter(|(outcome, _)| *outcome != "won") {
        print(outcome, number(count))?;
    }
    if tally.resends > 0 {
        print("resent", format!("{}, after no answer", counted(tally.resends, "time")))?;
    }
    let rate = HumanFloatCount(tally.answers_per_second().round());
    print("rate", format!("{rate} answers of yes or no a second, for {:.1?}", tally.elapsed))?;
    let undecided =
        format!("{} heard neither yes nor no: ", counted(tally.undecided.count(), "buyer"));
    for (name, who, waits) in
        [("latency", "", &tally.decided), ("undecided", &undecided, &tally.undecided)]
    {
        let [median, p99, slowest] = SHARES.map(|share| waits.of(share));
        if waits.count() > 0 {
            print(
                name,
                format!("{who}median {median:.1?}, 99% within {p99:.1?}, slowest {slowest:.1?}"),
            )?;
        }
    }
    if verdict.faults.is_empty() {
        let sold = counted(verdict.sold, "unit");
        print(
            "audit",
            format!("clean: {sold} sold, and none oversold, lost, doubled or stranded"),
        )?;
    }
    Ok(())
}

pub(super) fn figures_as_json(tally: &Tally, verdict: &Verdict) -> Value {
    let millis = |waits: &Latencies| {
        let [median, p99, max] = SHARES.map(|share| waits.of(share).as_secs_f64() * 1e3);
        (waits.count() > 0).then(|| json!({"median": median, "p99": p99, "max": max}))
    };
    json!({
        "ok": verdict.ensure_passed(tally).is_ok(),
        "problems": verdict.problems(),
        "sold": verdict.sold,
        "outcomes": tally.outcomes,
        "resends": tally.resends,
        "seconds": tally.elapsed.as_secs_f64(),
        "answers_per_second": tally.answers_per_second(),
        "latency_ms": millis(&tally.decided),
        "undecided_latency_ms": millis(&tally.undecided),
    })
}
