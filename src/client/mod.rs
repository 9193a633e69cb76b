//! Calls a stockgate server, as any other program could.

mod bodies;
mod connection;
mod lost_orders;
mod operator;
mod sale;
mod target;

pub use bodies::terms_body;
pub use connection::{Connection, Connector};
pub use lost_orders::{NotRestored, RestoreBody};
pub use operator::{Activity, Audit, NotNow, Operator, Refused, Tagged};
pub use sale::{Item, Sale};
pub use target::Target;
