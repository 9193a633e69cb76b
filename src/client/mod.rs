//! Calls a stockgate server, as any other program could.

mod bodies;
mod connection;
mod operator;
mod sale;
mod target;

pub use bodies::terms_body;
pub use connection::{Connection, Connector};
pub use operator::{Activity, Audit, Operator, Refused, Tagged};
pub use sale::{Item, Sale};
pub use target::Target;
