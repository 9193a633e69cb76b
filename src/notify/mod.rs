//! Tells clients and the shop what happens in a sale: shared reads, event streams and webhooks.
//!
//! All of these poll the ledger, and selling never calls this module. So a slow client or shop
//! cannot delay selling, and the orders of every node are seen.

mod follower;
mod shared_reads;
pub mod webhooks;

pub use follower::Follower;
pub use shared_reads::{Interest, SharedReads};
