//! Admission: the limits and the gate in front of the ledger.

mod cooldown;
mod gate;
mod shop;
mod tables;
