//! Sorts the errors of the server and the driver into kinds of [`Fault`].

use mysql_async::{DriverError, Error};

use crate::ledger::fault::{Fault, FaultKind};

pub(super) const ACCESS_DENIED: u16 = 1045;
pub(super) const TLS_IS_REQUIRED: u16 = 3159;
const DEADLOCK: u16 = 1213;
const WRONG_VALUE_FOR_VARIABLE: u16 = 1231;

fn kind_of(code: u16) -> FaultKind {
    match code {
        1062 => FaultKind::DuplicateKey,
        // An old primary is read-only during a failover.
        1290 | 1792 | 1836 => FaultKind::ReadOnly,
        // ProxySQL has lost its server, or cannot reach one.
        2006 | 2013 | 9001 => FaultKind::Disconnected,
        DEADLOCK
        | 1020 // the row changed since the snapshot
        | 1205 // lock wait timeout
        | 1040 | 1203 | 1226 // too many connections
        | 1047 | 1053 | 1317 | 1927 | 3032 | 3169 // not ready, shutting down, or killed
        | 1158..=1161 | 4031 // the server gave up on the connection
        | 1180 | 3101 // the commit was rolled back
        => FaultKind::Temporary,
        _ => FaultKind::Permanent,
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        // The driver wraps each cause in the names of its own layers.
        let cause = anyhow::Chain::new(&error).last().unwrap_or(&error);
        let (kind, code) = match &error {
            // `transaction::CHECK_WRITABLE` fails in this way.
            Error::Server(error)
                if error.code == WRONG_VALUE_FOR_VARIABLE
                    && error.message.contains("read_only") =>
            {
                let advice = "the server is read-only; use the primary, since orders on a replica would be lost";
                return Self::new(FaultKind::ReadOnly, advice);
            }
            Error::Server(error) if error.code == ACCESS_DENIED => {
                let advice =
                    "check the password, the user's host, and whether the server requires TLS";
                return Self::permanent(format_args!("{cause}; {advice}"));
            }
            Error::Driver(
                DriverError::UnknownAuthPlugin { .. }
                | DriverError::CleartextPluginDisabled
                | DriverError::MysqlOldPasswordDisabled,
            ) => {
                let advice = "give the user one of the plugins caching_sha2_password, \
                    mysql_native_password, ed25519 and parsec";
                return Self::permanent(format_args!(
                    "{}; {advice}",
                    cause.to_string().trim_end_matches('.')
                ));
            }
            Error::Driver(DriverError::NoClientSslFlagFromServer) => {
                return Self::permanent("the server offers no TLS, and the URL requires it");
            }
            Error::Io(_) if cause.to_string().contains("not valid for name") => {
                let advice = "if the certificate cannot have this name, use ssl-mode=VERIFY_CA";
                return Self::new(FaultKind::Disconnected, format_args!("{cause}; {advice}"));
            }
            Error::Server(error) => (kind_of(error.code), Some(error.code)),
            // A server that is closing a connection sends its reason without being asked.
            Error::Io(_)
            | Error::Driver(DriverError::ConnectionClosed | DriverError::PacketOutOfOrder) => {
                (FaultKind::Disconnected, None)
            }
            _ => (FaultKind::Permanent, None),
        };
        Self { kind, code, message: cause.to_string() }
    }
}

/// Galera reports a transaction that lost to another member's as a deadlock.
pub(super) fn on_galera(fault: Fault) -> Fault {
    let cause = "another member of the Galera cluster wrote the same rows first";
    if fault.code == Some(DEADLOCK) { Fault::new(FaultKind::ClusterConflict, cause) } else { fault }
}
