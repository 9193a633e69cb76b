//! MySQL and MariaDB: their SQL text, their errors and the driver.
//!
//! `server` has the protocol, and uses only what this file exports. Each step of that protocol is a
//! method of `Connection`, in the file of its subject.
//!
//! Statements travel together, as one packet of text. A method that is not async only adds
//! its statements to the connection's script, which goes out with the next query or the commit.

mod address;
mod audit;
mod connection;
mod dial;
mod errors;
mod fence;
mod host_choice;
mod host_state;
mod hosts;
mod identity;
mod leases;
mod literals;
mod load;
mod login_thread;
mod orders;
mod pool;
mod product;
mod purge;
mod receipts;
mod sale_row;
mod schema;
mod script;
mod session;
mod store;
mod tls;
mod transaction;
mod witnesses;

pub use address::Address;
pub(super) use connection::Connection;
pub(super) use fence::Fence;
pub(super) use identity::{Home, ServerRun};
pub(super) use leases::Lease;
pub(super) use load::{Lock, OrderIds, SaleRead};
pub(super) use pool::Pool;
pub(super) use receipts::Receipt;
pub(super) use witnesses::{NodeList, Witness};
