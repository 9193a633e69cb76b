//! News of a sale, read from the ledger: for those who ask or wait, and as webhooks.
//!
//! Selling never calls in here, so no slow client or shop can hold it up, and any node's orders are found.

mod follower;
mod shared_reads;
pub mod webhooks;

pub use follower::Follower;
pub use shared_reads::{Interest, SharedReads};
