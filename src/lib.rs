//! stockgate runs a web shop's flash sales. `docs/architecture.md` has a map of the code.
//!
//! The modules are public only for the binary, the tests, the benchmarks and the fuzzers. The
//! stable interfaces are the command line and the HTTP API.

pub mod admission;
pub mod batcher;
pub mod bench;
pub mod cli;
pub mod client;
pub mod domain;
pub mod engine;
pub mod http;
pub mod import;
pub mod ledger;
mod metrics;
pub mod notify;
mod plumbing;
pub mod redis;
mod scrape;
mod web;
