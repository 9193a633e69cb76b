//! The seeded fault campaign. Each seed runs these steps:
//!
//! 1. `plan` derives a setup, sales, a mix of requests and a schedule of faults from the seed.
//! 2. `deployment` starts the servers, with a `wire` (a TCP proxy) on each link, and injects the
//!    faults. `replacing` does the failovers and restores among them.
//! 3. Meanwhile `crowd` sends requests, and records every answer in a `history`. `webhooks` records
//!    the posts.
//! 4. After the last fault, the `operator` mends any sale that has stopped. Then `closing` sells
//!    what is left and reads the ledger.
//! 5. `checker` compares the history with the ledger, and allows for the faults' `effects`.
//!
//! `CAMPAIGN_SEEDS=1-200 scripts/test campaign` runs more seeds, and `CAMPAIGN_WORKERS` says how
//! many run side by side.

mod checker;
mod client;
mod closing;
mod crowd;
mod deployment;
mod effects;
mod history;
mod operator;
mod plan;
mod replacing;
mod seed;
mod setups;
mod tally;
mod webhooks;
mod wire;

use std::{
    env::{self, VarError},
    io::{self, Write},
    num::{NonZeroU64, NonZeroUsize},
    panic::{self, AssertUnwindSafe},
    thread,
    time::Instant,
};

use parking_lot::Mutex;

use self::{deployment::ReusedServers, plan::Plan, tally::Tally};

/// These seeds cover a backup on SQLite, a lagging replica with mixed guards, a dump with the SQL
/// queue, and plain faults with the gate and the Redis queue on a Cluster.
const USUAL_SEEDS: &str = "1,6,12,14";
/// A seed spends most of its time waiting.
const WORKERS_PER_CORE: usize = 3;

#[test]
fn no_faults_oversell_lose_double_or_strand_anything() {
    let seeds =
        setting("CAMPAIGN_SEEDS", parse_seeds).or_else(|| parse_seeds(USUAL_SEEDS)).unwrap();
    let workers = setting("CAMPAIGN_WORKERS", |text| text.parse().ok()).map_or_else(
        || WORKERS_PER_CORE * thread::available_parallelism().unwrap().get(),
        NonZeroUsize::get,
    );
    let run = Run { seeds: Mutex::new(seeds.into_iter()), ..Run::default() };
    thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(|| run.work()))));

    say(&format!("\nThe seeds that passed had\n{}", run.totals.lock()));
    let failed = run.failed.lock().join(",");
    assert!(failed.is_empty(), "some seeds failed; {}", how_to_rerun(&failed));
}

#[derive(Default)]
struct Run {
    seeds: Mutex<std::vec::IntoIter<u64>>,
    totals: Mutex<Tally>,
    failed: Mutex<Vec<String>>,
}

impl Run {
    fn work(&self) {
        let mut reused = ReusedServers::default();
        while let Some(plan) = self.next_plan() {
            let began = Instant::now();
            let played = panic::catch_unwind(AssertUnwindSafe(|| seed::play(&plan, &mut reused)));
            let summary = match played {
                Ok(tally) => {
                    let summary = format!("ok: {}", tally.in_brief());
                    self.totals.lock().add(tally);
                    summary
                }
                Err(_) => {
                    let seed = plan.seed.to_string();
                    eprintln!("that was {plan}{}\n", how_to_rerun(&seed));
                    self.failed.lock().push(seed);
                    reused = ReusedServers::default(); // its servers may be left unhealed
                    "FAILED".into()
                }
            };
            let (seed, setup, took) = (plan.seed, plan.setup.name, began.elapsed());
            say(&format!("seed {seed:<4} {setup:<12} {took:>5.1?}  {summary}"));
        }
    }

    fn next_plan(&self) -> Option<Plan> {
        self.seeds.lock().next().map(Plan::of)
    }
}

fn how_to_rerun(seeds: &str) -> String {
    format!("to rerun: CAMPAIGN_SEEDS={seeds} scripts/test campaign")
}

/// Prints at once. The test harness would hold back `eprintln!` unless the test fails.
fn say(line: &str) {
    writeln!(io::stderr().lock(), "{line}").unwrap();
}

fn setting<T>(name: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let text = match env::var(name) {
        Err(VarError::NotPresent) => return None,
        text => text.unwrap(),
    };
    let hint = "numbers start at 1, and seeds are written as in 7,20-29";
    Some(parse(&text).unwrap_or_else(|| panic!("{name} cannot be `{text}`: {hint}")))
}

fn parse_seeds(text: &str) -> Option<Vec<u64>> {
    let seed = |text: &str| text.parse().ok().map(NonZeroU64::get);
    let mut seeds = Vec::new();
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        seeds.extend(Some(seed(first)?..=seed(last)?).filter(|range| !range.is_empty())?);
    }
    Some(seeds)
}

#[test]
fn a_mistyped_list_of_seeds_is_never_taken_for_an_empty_one() {
    assert_eq!(parse_seeds("7,20-22"), Some(vec![7, 20, 21, 22]));
    for text in ["", "0", "9-1", "1-", "1..5", "1,,2", "all"] {
        assert_eq!(parse_seeds(text), None, "{text}");
    }
}
