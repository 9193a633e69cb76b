//! Posts each event to the shop at least once. `sender` describes how, and `ledger::outbox` stores
//! the progress.

mod buffer;
mod jitter;
mod outage;
mod retry_after;
mod schedule;
mod sender;
mod shop;
mod undelivered;

pub use sender::{Sender, Settings};
pub use shop::Shop;
pub use undelivered::Undelivered;
