//! Load tests over HTTP, and the check of their answers.
//!
//! `crowd` generates the load. `rehearsal` sends a crowd at a throwaway sale, and checks the
//! answers. `compare` starts nodes of its own, and rehearses each variant of the flags on them.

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
