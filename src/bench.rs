//! A crowd of buyers, over HTTP.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use hdrhistogram::Histogram;
use hyper::{Method, Request, Uri};
use indicatif::ProgressBar;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::client::{Client, Target};

/// Each buyer asks once for one unit. A connection sends its next buyer as soon as it has an answer.
pub struct Rush {
    pub target: Target,
    pub sale: String,
    pub sku: String,
    pub buyers: u64,
    pub connections: usize,
    /// Names the buyer with this number, from 1.
    pub name_buyer: fn(u64) -> String,
}

pub struct Report {
    pub elapsed: Duration,
    /// The buyers who were told yes.
    pub winners: Vec<String>,
    /// How many got each error code.
    pub refusals: BTreeMap<String, u64>,
    latency_micros: Histogram<u32>,
}

#[derive(Deserialize)]
struct Problem {
    code: String,
}

impl Rush {
    /// Puts `stock` units on sale, one for each buyer.
    pub async fn put_sale(&self, stock: u64) -> Result<()> {
        let terms = json!({"items": [{"sku": self.sku, "stock": stock}], "limit_per_buyer": 1});
        let (mut admin, path) =
            (Client::connect(&self.target).await?, format!("/v1/sales/{}", self.sale));
        admin.call::<IgnoredAny>(Method::PUT, &path, terms.to_string()).await?;
        Ok(())
    }

    pub async fn run(self, progress: &ProgressBar) -> Result<Report> {
        let mut clients = Vec::new();
        for _ in 0..self.connections {
            clients.push(Client::connect(&self.target).await?);
        }
        let (rush, sent, started) = (Arc::new(self), Arc::new(AtomicU64::new(0)), Instant::now());
        let mut crowd: JoinSet<_> = (clients.into_iter())
            .map(|client| rush.clone().send_buyers(client, sent.clone(), progress.clone()))
            .collect();

        let mut report = Report::new();
        while let Some(part) = crowd.join_next().await {
            report.add(part??)?;
        }
        Ok(Report { elapsed: started.elapsed(), ..report })
    }

    async fn send_buyers(
        self: Arc<Self>,
        mut client: Client,
        sent: Arc<AtomicU64>,
        progress: ProgressBar,
    ) -> Result<Report> {
        let orders: Uri = format!("/v1/sales/{}/orders", self.sale).parse()?;
        let mut report = Report::new();
        loop {
            let number = sent.fetch_add(1, Ordering::Relaxed) + 1;
            if number > self.buyers {
                return Ok(report);
            }
            // Random ids, as shops send them: rising ones would flatter the ledger's index.
            let (id, buyer) = (Uuid::new_v4().to_string(), (self.name_buyer)(number));
            let order = json!({"id": id, "buyer": buyer, "items": [{"sku": self.sku}]});
            let asked = Instant::now();
            let answer = client.send(Request::post(&orders).body(order.to_string())?).await;
            let answer = answer.with_context(|| format!("{buyer} got no answer"))?;
            report.latency_micros.record(asked.elapsed().as_micros().try_into()?)?;
            if answer.status().is_success() {
                report.winners.push(buyer);
            } else {
                let Problem { code } = serde_json::from_slice(answer.body())?;
                *report.refusals.entry(code).or_default() += 1;
            }
            progress.inc(1);
        }
    }
}

impl Report {
    fn new() -> Self {
        Self {
            elapsed: Duration::ZERO,
            winners: Vec::new(),
            refusals: BTreeMap::new(),
            latency_micros: Histogram::new(2).expect("two digits is a valid precision"),
        }
    }

    fn add(&mut self, part: Self) -> Result<()> {
        self.winners.extend(part.winners);
        for (code, count) in part.refusals {
            *self.refusals.entry(code).or_default() += count;
        }
        Ok(self.latency_micros.add(part.latency_micros)?)
    }

    #[expect(clippy::cast_precision_loss, reason = "far fewer than 2^53 answers")]
    pub fn answers_per_second(&self) -> f64 {
        self.latency_micros.len() as f64 / self.elapsed.as_secs_f64()
    }

    /// The time within which this share of the buyers had their answer.
    pub fn latency(&self, share: f64) -> Duration {
        Duration::from_micros(self.latency_micros.value_at_quantile(share))
    }
}
