//! What Prometheus gets: the process's own counts, and gauges that are read for each scrape.

use std::time::Duration;

use prometheus::{Gauge, GaugeVec, Opts, Registry, TextEncoder};
use tokio::time::timeout;

use crate::{
    admission::Admission,
    domain::{SaleId, SaleState},
    ledger::{
        self, Ledger,
        overview::{Overview, WebhookCounts},
        queue::Backlog,
    },
    metrics::{self, METRICS},
    notify::webhooks::Undelivered,
};

/// A scrape matters most when the ledger stalls, so it leaves out any read that takes longer.
const READ_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn text(
    ledger: &dyn Ledger,
    admission: &Admission,
    undelivered: Undelivered<'_>,
) -> String {
    let (ready, overview, backlogs) = tokio::join!(
        within_timeout(ledger.check_ready()),
        within_timeout(ledger.overview()),
        within_timeout(backlogs(admission))
    );

    let gauges = Gauges(metrics::new_registry());
    gauges.family("build_info", "Its label is the release.", ["version"])(
        [env!("CARGO_PKG_VERSION")],
        1,
    );
    gauges.flag("ledger_up", "Whether the ledger answers and takes writes.", ready.is_some());
    if let Some(is_up) = admission.is_redis_up() {
        gauges.flag("redis_up", "Whether Redis is in use.", is_up);
    }
    if let Some(overview) = &overview {
        gauges.sales(overview);
        gauges.webhooks(&overview.webhooks, &undelivered);
    }
    if let Some(backlogs) = backlogs {
        let others = overview.into_iter().flat_map(|overview| overview.sales);
        gauges.queues(others.map(|(sale, ..)| (sale, Backlog::default())).chain(backlogs));
    }
    let families = [METRICS.registry.gather(), gauges.0.gather()].concat();
    TextEncoder::new().encode_to_string(&families).expect("no family is empty")
}

async fn within_timeout<T>(read: impl Future<Output = ledger::Result<T>>) -> Option<T> {
    timeout(READ_TIMEOUT, read).await.ok()?.ok()
}

async fn backlogs(admission: &Admission) -> ledger::Result<Vec<(SaleId, Backlog)>> {
    let (queues, mut backlogs) = (admission.queues(), Vec::new());
    for sale in queues.sales_with_tickets().await?.into_iter().take(Overview::MAX_SALES) {
        backlogs.push((sale.clone(), queues.backlog(&sale).await?));
    }
    Ok(backlogs)
}

struct Gauges(Registry);

impl Gauges {
    fn sales(&self, overview: &Overview) {
        let units =
            self.family("units", "Of the newest sales that have not ended.", ["sale", "state"]);
        self.family(
            "sales_rewound",
            "Sales that are stopped until their lost orders are restored.",
            [],
        )([], overview.rewound_sales);
        let is_open = self.family("sale_open", "Whether the sale takes orders.", ["sale"]);
        for (sale, state, levels) in &overview.sales {
            units([sale.as_str(), "available"], levels.available.0);
            units([sale.as_str(), "held"], levels.held.0);
            units([sale.as_str(), "sold"], levels.sold.0);
            is_open([sale.as_str()], (*state == SaleState::Open).into());
        }
    }

    fn webhooks(&self, counts: &WebhookCounts, undelivered: &Undelivered<'_>) {
        let events =
            self.family("webhooks_undelivered", "Events that the shop has not taken.", ["state"]);
        events(["waiting"], undelivered.waiting(counts));
        events(["retrying"], counts.retrying);
        events(["failed"], counts.given_up);
    }

    /// A later entry of a sale replaces an earlier one.
    fn queues(&self, backlogs: impl Iterator<Item = (SaleId, Backlog)>) {
        let tickets =
            self.family("queue_tickets", "Orders that wait in the sale's queue.", ["sale"]);
        let oldest = self.vector(
            "queue_oldest_seconds",
            "How long the first of them has waited.",
            &["sale"],
        );
        for (sale, backlog) in backlogs {
            tickets([sale.as_str()], backlog.tickets);
            oldest.with_label_values(&[sale.as_str()]).set(backlog.oldest.as_secs_f64());
        }
    }

    fn flag(&self, name: &str, help: &str, is_set: bool) {
        metrics::add(&self.0, Gauge::new(name, help)).set(is_set.into());
    }

    #[expect(clippy::cast_precision_loss, reason = "far below 2^53")]
    fn family<const N: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&str; N],
    ) -> impl Fn([&str; N], i64) + use<N> {
        let gauges = self.vector(name, help, &labels);
        move |values, count| gauges.with_label_values(&values).set(count as f64)
    }

    fn vector(&self, name: &str, help: &str, labels: &[&str]) -> GaugeVec {
        metrics::add(&self.0, GaugeVec::new(Opts::new(name, help), labels))
    }
}
