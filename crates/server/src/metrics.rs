//! Prometheus metrics. Every label comes from a fixed set, never from a request.

use std::time::Duration;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::gateway::Totals;

type ByRoute<const N: usize, M> = Family<[(&'static str, String); N], M>;

pub struct Metrics {
    registry: Registry,
    requests: ByRoute<2, Counter>,
    durations: ByRoute<1, Histogram>,
    texts: Family<[(&'static str, &'static str); 1], Counter>,
    tokens_in: Counter,
    tokens_out: Counter,
    pub jobs: Gauge,
    pub buffered_bytes: Gauge,
    pub store_bytes: Gauge,
    pub memo_bytes: Gauge,
    pub unwritten_logs: Gauge,
    pub gateway: GatewayMetrics,
}

pub struct GatewayMetrics {
    turns: Family<[(&'static str, &'static str); 1], Counter>,
    reasoning_retries: Counter,
    client_tokens: Counter,
    sent_tokens: Counter,
    retrievals: Counter,
    net_saved_tokens: Gauge,
    shadow_saved_tokens: Gauge,
}

impl GatewayMetrics {
    pub fn turn(&self, outcome: &'static str, forgot_reasoning: bool) {
        self.reasoning_retries.inc_by(forgot_reasoning.into());
        self.turns.get_or_create(&[("outcome", outcome)]).inc();
    }

    /// Catches up with the gateway's totals.
    pub fn totals(&self, totals: &Totals) {
        self.client_tokens.inc_by(totals.client_tokens - self.client_tokens.get());
        self.sent_tokens.inc_by(totals.sent_tokens - self.sent_tokens.get());
        self.retrievals.inc_by(totals.retrievals - self.retrievals.get());
        self.net_saved_tokens.set(totals.net_saved_tokens());
        self.shadow_saved_tokens.set(totals.shadow_saved_tokens);
    }
}

impl Metrics {
    pub fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("germane");
        let to = &mut registry;
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.00025, 2.0, 18));
        let durations = Family::new_with_constructor(histogram);
        Self {
            requests: add(to, "requests", "Requests by route and status", Family::default()),
            durations: add(to, "request_duration_seconds", "Time to answer", durations),
            texts: add(to, "texts", "Texts compressed, or why not", Family::default()),
            tokens_in: add(to, "original_tokens", "Tokens received", Counter::default()),
            tokens_out: add(to, "compressed_tokens", "Tokens returned", Counter::default()),
            jobs: add(to, "jobs", "Jobs that wait or run", Gauge::default()),
            buffered_bytes: add(to, "buffered_bytes", "Request bodies held", Gauge::default()),
            store_bytes: add(to, "store_bytes", "Originals held", Gauge::default()),
            memo_bytes: add(to, "memo_bytes", "The gateway's memos", Gauge::default()),
            unwritten_logs: add(to, "unwritten_logs", "Log rows in memory", Gauge::default()),
            gateway: GatewayMetrics {
                turns: add(to, "turns", "Requests to models, by outcome", Family::default()),
                reasoning_retries: add(
                    to,
                    "reasoning_retries",
                    "Requests resent without reasoning",
                    Counter::default(),
                ),
                client_tokens: add(
                    to,
                    "client_tokens",
                    "Input from clients, in o200k_base",
                    Counter::default(),
                ),
                sent_tokens: add(
                    to,
                    "sent_tokens",
                    "Input sent upstream in all rounds",
                    Counter::default(),
                ),
                retrievals: add(
                    to,
                    "retrievals",
                    "Texts that models fetched back",
                    Counter::default(),
                ),
                net_saved_tokens: add(
                    to,
                    "net_saved_tokens",
                    "Client tokens less sent tokens",
                    Gauge::default(),
                ),
                shadow_saved_tokens: add(
                    to,
                    "shadow_saved_tokens",
                    "What shadow guardrails would save",
                    Gauge::default(),
                ),
            },
            registry,
        }
    }

    pub fn request(&self, route: &str, status: u16, duration: Duration) {
        let route = || ("route", route.to_owned());
        self.requests.get_or_create(&[route(), ("status", status.to_string())]).inc();
        self.durations.get_or_create(&[route()]).observe(duration.as_secs_f64());
    }

    pub fn text(&self, outcome: &'static str, tokens_in: usize, tokens_out: usize) {
        self.texts.get_or_create(&[("outcome", outcome)]).inc();
        self.tokens_in.inc_by(tokens_in as u64);
        self.tokens_out.inc_by(tokens_out as u64);
    }

    pub fn encode(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a string accepts any write");
        text
    }
}
