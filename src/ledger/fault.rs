//! What can go wrong in a call to a database, sorted by what the caller can do about it.

use std::fmt::Display;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// The text is for the log, since it may name hosts and users.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    /// The database's own number for the error.
    pub code: Option<u16>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    /// A write's condition did not hold, since another node has changed the rows.
    RowsChanged,
    DuplicateKey,
    /// A cluster aborted the transaction, since another member wrote the same rows first.
    ClusterConflict,
    ReadOnly,
    /// The node has yet to check that this server has lost nothing.
    Unchecked,
    Disconnected,
    NoAnswer,
    /// A deadlock, a lock timeout, a server that is shutting down, or the like.
    Temporary,
    /// Someone must mend the server or its tables by hand.
    Permanent,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Display) -> Self {
        Self { kind, code: None, message: message.to_string() }
    }

    pub fn permanent(message: impl Display) -> Self {
        Self::new(FaultKind::Permanent, message)
    }

    pub fn damaged(cause: impl Display) -> Self {
        Self::permanent(format_args!("a stockgate table is damaged: {cause}"))
    }

    /// Whether another writer came first. The transaction has then stored nothing.
    pub fn is_conflict(&self) -> bool {
        use FaultKind::{ClusterConflict, DuplicateKey, RowsChanged};
        matches!(self.kind, RowsChanged | DuplicateKey | ClusterConflict)
    }

    /// Whether the same statements may work later.
    pub fn is_worth_a_retry(&self) -> bool {
        use FaultKind::{DuplicateKey, Permanent, RowsChanged};
        !matches!(self.kind, RowsChanged | DuplicateKey | Permanent)
    }
}

impl From<Fault> for super::LedgerError {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault.message)
    }
}
