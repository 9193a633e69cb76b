//! What this process has done since its start. Every layer counts here, and no label is a user's text.

use std::sync::LazyLock;

use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, Opts, Registry, core::Collector,
};

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

/// Histogram buckets, up to the longest that a request waits.
const SECONDS: [f64; 13] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 10.];
const COMMANDS: [f64; 11] = [1., 2., 4., 8., 16., 32., 64., 128., 256., 512., 1024.];
/// A series that begins in mid-rush hides its first increase from `rate`, so these begin at 0.
const USUAL_OUTCOMES: &[&str] = &[
    "won",
    "resent",
    "queued",
    "sold_out",
    "limit_exceeded",
    "not_started",
    "paused",
    "ended",
    "rate_limited",
    "overloaded",
    "unavailable",
    "invalid",
    "unknown_sale",
    "unknown_sku",
    "unauthorized",
    "forbidden",
];

pub struct Metrics {
    pub registry: Registry,
    pub answers: IntCounterVec,
    pub order_seconds: Histogram,
    pub batch_commands: Histogram,
    pub commit_seconds: Histogram,
    pub commit_failures: IntCounter,
    pub guard_conflicts: IntCounter,
    pub rewinds: IntCounter,
    pub orders_put_back: IntCounter,
    pub clock_steps: IntCounterVec,
    pub gate_drift: IntCounterVec,
    pub redis_seconds: Histogram,
    pub redis_outages: IntCounter,
    pub webhook_posts: IntCounterVec,
    pub connections: IntGauge,
    pub connection_limit: IntGauge,
}

impl Metrics {
    fn new() -> Self {
        let registry = new_registry();
        let counter = |name, help| add(&registry, IntCounter::new(name, help));
        let gauge = |name, help| add(&registry, IntGauge::new(name, help));
        let histogram = |name, help, buckets: &[f64]| {
            add(
                &registry,
                Histogram::with_opts(HistogramOpts::new(name, help).buckets(buckets.into())),
            )
        };
        let counters = |name, help, label, values: &[&str]| {
            let counters = add(&registry, IntCounterVec::new(Opts::new(name, help), &[label]));
            for value in values {
                counters.with_label_values(&[value]);
            }
            counters
        };
        Self {
            answers: counters(
                "order_answers_total",
                "Answers to new orders.",
                "outcome",
                USUAL_OUTCOMES,
            ),
            order_seconds: histogram(
                "order_duration_seconds",
                "From a new order's arrival to its answer.",
                &SECONDS,
            ),
            batch_commands: histogram(
                "batch_commands",
                "Commands and tickets in each commit.",
                &COMMANDS,
            ),
            commit_seconds: histogram(
                "commit_duration_seconds",
                "From a batch's start until it is on disk, or has failed.",
                &SECONDS,
            ),
            commit_failures: counter(
                "commit_failures_total",
                "Batches that failed or ran out of time.",
            ),
            guard_conflicts: counter(
                "guard_conflicts_total",
                "Batches decided again, since another node wrote first.",
            ),
            rewinds: counter("rewinds_total", "Sales that this node found rewound."),
            orders_put_back: counter(
                "orders_put_back_total",
                "Lost orders and payments that this node stored again from its memory.",
            ),
            clock_steps: counters(
                "ledger_clock_steps_total",
                "Times that the ledger's clock was set by more than a second.",
                "direction",
                &["back", "forward"],
            ),
            gate_drift: counters(
                "gate_drift_units_total",
                "Units by which the gate was found low or high, and corrected.",
                "direction",
                &["low", "high"],
            ),
            redis_seconds: histogram(
                "redis_call_duration_seconds",
                "Round trips to Redis.",
                &SECONDS,
            ),
            redis_outages: counter("redis_outages_total", "Times that Redis was taken out of use."),
            webhook_posts: counters(
                "webhook_posts_total",
                "Tries at posting an event.",
                "result",
                &["delivered", "failed"],
            ),
            connections: gauge("connections", "Open HTTP connections."),
            connection_limit: gauge("connection_limit", "Connections past which new ones wait."),
            registry,
        }
    }
}

pub fn new_registry() -> Registry {
    Registry::new_custom(Some("stockgate".into()), None).expect("the prefix is valid")
}

pub fn add<T: Collector + Clone + 'static>(registry: &Registry, made: prometheus::Result<T>) -> T {
    let metric = made.expect("its name is valid");
    registry.register(Box::new(metric.clone())).expect("its name is its own");
    metric
}
