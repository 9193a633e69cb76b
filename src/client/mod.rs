//! Calls a stockgate server, as any other program could.

mod connection;
mod operator;
mod sale;
mod target;

pub use connection::{Connection, Dialler};
pub use operator::{Audit, Operator, Refused, Tagged};
pub use sale::{Item, Offer, Sale, Terms};
pub use target::Target;
