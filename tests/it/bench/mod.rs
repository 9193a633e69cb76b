//! `stockgate bench`, on real nodes.

mod compare;
mod rehearsal;
