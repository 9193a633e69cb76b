//! Calls a stockgate server, as any other program could.

mod connection;
mod operator;
mod sale;

pub use connection::{Client, Target};
pub use operator::{Audit, Operator, Refused, Tagged};
pub use sale::{Item, Offer, Sale, Terms};
