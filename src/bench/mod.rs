//! Crowds of buyers over HTTP, and what is made of their answers.
//!
//! `crowd` is the load. A `rehearsal` sends one at a throwaway sale, and has its answers checked.
//! `compare` rehearses each line-up of flags, on nodes of its own.

mod check;
pub mod compare;
mod crowd;
mod node;
mod rehearsal;
mod tally;

pub use check::{Fault, Verdict};
pub use crowd::{Load, SKU, rush};
pub use node::Node;
pub use rehearsal::Rehearsal;
pub use tally::{Latencies, Tally};
