//! Rehearses every guard, gate and queue on one database, and compares them within that run.

mod advice;
mod figures;
mod line_ups;
mod plot;
mod report;

use std::{num::NonZero, path::PathBuf};

pub use advice::advice;
use anyhow::{Context, Result, ensure};
pub use figures::{Comparison, Figures, Row, Scene};
use figures::{Run, Runs};
use indicatif::ProgressBar;
use line_ups::LineUp;
pub use report::{COLUMNS, cells, html};
use serde::Deserialize;

use super::{Load, Node, Rehearsal};
use crate::client::{Operator, Target};

/// Its URLs may hold passwords.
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

/// Removes no sale until the end, since the purge would slow the next line-up.
pub struct Contest<'a> {
    plan: &'a Plan,
    rehearsals: Vec<Rehearsal>,
}

#[derive(Deserialize)]
struct Sale {
    id: String,
}

impl<'a> Contest<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, rehearsals: Vec::new() }
    }

    /// Each line-up runs once in each round, so that a slow minute hits them all.
    pub async fn run(&mut self, progress: &ProgressBar) -> Result<Comparison> {
        self.check_is_scratch().await?;
        let mut entries: Vec<_> = LineUp::all(self.plan.has_guards)
            .map(|line_up| (line_up, Ok(Runs::default())))
            .collect();
        progress.set_length(u64::from(self.plan.rounds) * entries.len() as u64);
        for round in 0..self.plan.rounds {
            for (at, (line_up, entry)) in entries.iter_mut().enumerate() {
                progress.set_message(line_up.name());
                if let Ok(runs) = entry {
                    match self.start(*line_up).await {
                        Ok(nodes) => self.rehearse(nodes, runs).await.context(line_up.name())?,
                        // Such as a queue on a Redis that keeps nothing on disk.
                        Err(cause) if round == 0 && at > 0 => *entry = Err(format!("{cause:#}")),
                        Err(cause) => return Err(cause),
                    }
                }
                progress.inc(1);
            }
        }
        Ok(Comparison::of(entries))
    }

    pub async fn clear_up(self) -> Result<()> {
        if self.rehearsals.is_empty() {
            return Ok(());
        }
        let node = self.plain_node().await?;
        let operator = Operator::new(node.target.clone())?;
        for rehearsal in &self.rehearsals {
            rehearsal.remove(&operator).await?;
        }
        node.stop().await
    }

    /// Its nodes would decide a shop's tickets, and a queue's would alter its tables.
    async fn check_is_scratch(&self) -> Result<()> {
        let node = self.plain_node().await?;
        let is_ours = |Sale { id }| {
            ensure!(
                id.starts_with(Rehearsal::PREFIX),
                "the database has the sale `{id}`; give an empty one, on the same server"
            );
            Ok(())
        };
        Operator::new(node.target.clone())?.each(&[], &[], is_ours).await?;
        node.stop().await
    }

    async fn plain_node(&self) -> Result<Node> {
        Node::start(&self.plan.program, "", &[("STOCKGATE_DATABASE", &self.plan.database)]).await
    }

    async fn start(&self, line_up: LineUp) -> Result<Vec<Node>> {
        let Plan { program, database, redis, nodes, .. } = self.plan;
        let mut variables = vec![("STOCKGATE_DATABASE", database.as_str())];
        if line_up.needs_redis() {
            variables.push(("STOCKGATE_REDIS", redis.as_deref().context("it needs --redis")?));
        }
        let mut started = Vec::new();
        for _ in 0..*nodes {
            started.push(Node::start(program, line_up.flags, &variables).await?);
        }
        Ok(started)
    }

    async fn rehearse(&mut self, nodes: Vec<Node>, runs: &mut Runs) -> Result<()> {
        let Plan { buyers, connections, .. } = *self.plan;
        let targets: Vec<Target> = nodes.iter().map(|node| node.target.clone()).collect();
        for (scene, runs) in Scene::ALL.into_iter().zip(runs) {
            let (stock, sales) = (scene.stock(buyers), NonZero::<u16>::MIN);
            let load = Load { buyers, stock, sales, connections, rate: None };
            let rehearsal = self.rehearsals.push_mut(Rehearsal::new(load));
            let (tally, verdict) = rehearsal.run(&targets, &ProgressBar::hidden()).await?;
            verdict.ensure_clean()?;
            ensure!(tally.decided.count() > 0, "no buyer heard yes or no: {:?}", tally.outcomes);
            runs.push(Run::of(&tally));
        }
        for node in nodes {
            node.stop().await?;
        }
        Ok(())
    }
}
