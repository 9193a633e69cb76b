//! One suite over every queue, and what is particular to each.

mod api;
mod contract;
mod faults;
mod formats;
mod start;
mod stream;
