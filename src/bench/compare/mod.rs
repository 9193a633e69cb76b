//! Rehearses every guard, gate and queue on one database, and compares them within that run.

mod advice;
mod figures;
mod plot;
mod report;
mod variants;

use std::{num::NonZero, path::PathBuf};

pub use advice::advice;
use anyhow::{Context, Result, ensure};
pub use figures::{Comparison, Figures, Row, Scenario};
use figures::{Run, Runs};
use indicatif::ProgressBar;
pub use report::{COLUMNS, PREFACE, cells, html};
use serde::Deserialize;
use variants::Variant;

use super::{Load, Node, Rehearsal};
use crate::client::{Operator, Target};

/// What to run. The URLs may hold passwords, so do not print them.
pub struct Plan {
    pub program: PathBuf,
    pub database: String,
    pub has_guards: bool,
    pub redis: Option<String>,
    pub nodes: u8,
    pub buyers: u64,
    pub connections: usize,
    pub rounds: u8,
}

/// Runs a plan. Sales are removed only at the end, because their purge would slow the next variant.
pub struct Runner<'a> {
    plan: &'a Plan,
    rehearsals: Vec<Rehearsal>,
    /// The nodes are kept here, so that `clean_up` can wait for them even if a run was dropped.
    nodes: Vec<Node>,
    /// The variant that may have left tickets in its queue.
    last_rehearsed: Option<Variant>,
}

#[derive(Deserialize)]
struct Sale {
    id: String,
}

impl<'a> Runner<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, rehearsals: Vec::new(), nodes: Vec::new(), last_rehearsed: None }
    }

    /// Runs every variant once in each round, so that a slow minute affects them all.
    pub async fn run(&mut self, progress: &ProgressBar) -> Result<Comparison> {
        self.check_is_scratch().await?;
        let mut entries: Vec<_> = Variant::all(self.plan.has_guards)
            .map(|variant| (variant, Ok(Runs::default())))
            .collect();
        progress.set_length(u64::from(self.plan.rounds) * entries.len() as u64);
        for round in 0..self.plan.rounds {
            for (at, (variant, entry)) in entries.iter_mut().enumerate() {
                progress.set_message(variant.name());
                if let Ok(runs) = entry {
                    match self.start(*variant).await {
                        Ok(()) => self.rehearse(*variant, runs).await.context(variant.name())?,
                        // The servers do not suit this variant: a queue refuses a Redis with no
                        // disk, say.
                        Err(cause) if round == 0 && at > 0 => *entry = Err(format!("{cause:#}")),
                        Err(cause) => return Err(cause),
                    }
                }
                progress.inc(1);
            }
        }
        Ok(Comparison::of(entries))
    }

    pub async fn clean_up(mut self) -> Result<()> {
        if let Some(variant) = self.last_rehearsed {
            // Start new nodes, because Ctrl-C stops the old ones too.
            self.start(variant).await?;
            for rehearsal in &self.rehearsals {
                rehearsal.remove(&self.targets()).await?;
            }
        }
        self.stop_nodes().await
    }

    /// Refuses a shop's database. Our nodes would decide its tickets, and a queue would alter its
    /// tables.
    async fn check_is_scratch(&mut self) -> Result<()> {
        self.start(Variant::defaults(self.plan.has_guards)).await?;
        let is_ours = |Sale { id }| {
            ensure!(
                id.starts_with(Rehearsal::PREFIX),
                "the database has the sale `{id}`; give an empty one, on the same server"
            );
            Ok(())
        };
        Operator::new(self.nodes[0].target.clone())?.each(&[], &[], is_ours).await
    }

    /// Stops the running nodes, and starts those of `variant`.
    async fn start(&mut self, variant: Variant) -> Result<()> {
        self.stop_nodes().await?;
        let Plan { program, database, redis, nodes, .. } = self.plan;
        let mut variables = vec![("STOCKGATE_DATABASE", database.as_str())];
        if variant.needs_redis() {
            variables.push(("STOCKGATE_REDIS", redis.as_deref().context("it needs --redis")?));
        }
        for _ in 0..*nodes {
            self.nodes.push(Node::start(program, variant.flags, &variables).await?);
        }
        Ok(())
    }

    async fn stop_nodes(&mut self) -> Result<()> {
        while let Some(node) = self.nodes.pop() {
            node.stop().await?;
        }
        Ok(())
    }

    fn targets(&self) -> Vec<Target> {
        self.nodes.iter().map(|node| node.target.clone()).collect()
    }

    async fn rehearse(&mut self, variant: Variant, runs: &mut Runs) -> Result<()> {
        let (&Plan { buyers, connections, .. }, targets) = (self.plan, self.targets());
        self.last_rehearsed = Some(variant);
        for (scenario, runs) in Scenario::ALL.into_iter().zip(runs) {
            let (stock, sales) = (scenario.stock(buyers), NonZero::<u16>::MIN);
            let load = Load { buyers, stock, sales, connections, rate: None };
            let rehearsal = self.rehearsals.push_mut(Rehearsal::new(load));
            let (tally, verdict) = rehearsal.run(&targets, &ProgressBar::hidden()).await?;
            verdict.ensure_passed(&tally)?;
            runs.push(Run::of(&tally));
        }
        Ok(())
    }
}
