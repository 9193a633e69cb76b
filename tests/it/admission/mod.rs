//! What stands in front of the ledger.

mod cooldown;
mod gate;
mod shop;
mod tables;
