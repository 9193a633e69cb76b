//! What can go wrong in talking to the server, and whether trying again can help.

use std::fmt::Display;

use mysql_async::{DriverError, Error, ServerError};

use crate::plumbing::certificate_advice;

pub(super) type Result<T, E = Fault> = std::result::Result<T, E>;

const ACCESS_DENIED: u16 = 1045;
const DUPLICATE_KEY: u16 = 1062;
const DEADLOCK: u16 = 1213;
const WRONG_VALUE_FOR_VARIABLE: u16 = 1231;
/// An old primary is so during a failover.
const READ_ONLY: [u16; 3] = [1290, 1792, 1836];

/// The server's errors that pass by themselves.
const PASSING: &[u16] = &[
    1020, // the row changed since the snapshot
    1205, // lock wait timeout
    DEADLOCK, 1040, 1203, 1226, // too many connections
    1047, 1053, 1317, 1927, 3032, 3169, // not ready, shutting down, or killed
    1158, 1159, 1160, 1161, 4031, // the server gave up on the connection
    1180, 3101, // the commit was rolled back
];

/// For the log: its text may name hosts and users.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("rows were not as they had been read")]
    RowsChanged,
    #[error("another member of the Galera cluster wrote the same rows first")]
    GaleraConflict,
    #[error("the server is read-only; use the primary, since orders on a replica would be lost")]
    ReadOnly,
    #[error("{}", root_cause(.0))]
    Driver(Error),
    #[error("the server did not answer in time")]
    Silence,
    /// The server, or what it holds, must be put right by hand.
    #[error("{0}")]
    Unfit(String),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            // From `transaction::CHECK_WRITABLE`.
            Error::Server(ServerError { code: WRONG_VALUE_FOR_VARIABLE, message, .. })
                if message.contains("read_only") =>
            {
                Self::ReadOnly
            }
            error => Self::Driver(error),
        }
    }
}

impl Fault {
    pub fn damaged(cause: impl Display) -> Self {
        Self::Unfit(format!("a stockgate table is damaged: {cause}"))
    }

    /// Another writer came first. The transaction has stored nothing.
    pub fn is_conflict(&self) -> bool {
        matches!(self, Self::RowsChanged | Self::GaleraConflict) || self.is_duplicate_key()
    }

    pub fn is_duplicate_key(&self) -> bool {
        self.server_code() == Some(DUPLICATE_KEY)
    }

    /// Galera reports a transaction that lost to another member's as a deadlock.
    pub fn on_galera(self) -> Self {
        if self.server_code() == Some(DEADLOCK) { Self::GaleraConflict } else { self }
    }

    pub fn is_read_only(&self) -> bool {
        matches!(self, Self::ReadOnly)
            || self.server_code().is_some_and(|code| READ_ONLY.contains(&code))
    }

    pub fn may_pass(&self) -> bool {
        matches!(self, Self::GaleraConflict)
            || self.is_lost_connection()
            || self.is_read_only()
            || self.server_code().is_some_and(|code| PASSING.contains(&code))
    }

    pub fn is_lost_connection(&self) -> bool {
        matches!(self, Self::Silence) || self.is_broken_connection()
    }

    pub fn is_broken_connection(&self) -> bool {
        use DriverError::{ConnectionClosed, PacketOutOfOrder};
        // A server that is closing a connection sends its reason out of turn.
        matches!(
            self,
            Self::Driver(Error::Io(_) | Error::Driver(ConnectionClosed | PacketOutOfOrder))
        )
    }

    /// For a start that failed, where the server's own words leave several causes open.
    pub fn with_advice(&self) -> String {
        let advice = if self.server_code() == Some(ACCESS_DENIED) {
            "; check the password, the user's host, and whether the server requires TLS"
        } else {
            certificate_advice(&self.to_string())
        };
        format!("{self}{advice}")
    }

    fn server_code(&self) -> Option<u16> {
        match self {
            Self::Driver(Error::Server(error)) => Some(error.code),
            _ => None,
        }
    }
}

/// The driver wraps each cause in the names of its own layers.
fn root_cause(error: &Error) -> &dyn std::error::Error {
    anyhow::Chain::new(error).last().unwrap_or(error)
}
