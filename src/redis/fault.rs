//! What can go wrong in talking to Redis.

use redis::{ErrorKind, RedisError};

use super::address::Host;

pub(super) type Result<T, E = Fault> = std::result::Result<T, E>;

/// The errors of a server that is starting, full, busy or in a failover.
const TRANSIENT_CODES: [&str; 10] = [
    "BUSY",
    "CLUSTERDOWN",
    "LOADING",
    "MASTERDOWN",
    "MISCONF",
    "MOVED",
    "NOREPLICAS",
    "OOM",
    "READONLY",
    "TRYAGAIN",
];

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("{code}: {detail}")]
    Refused { code: String, detail: String },
    #[error("{0}")]
    Driver(RedisError),
    #[error("it did not answer in time")]
    Timeout,
    #[error("{0}")]
    Misconfigured(String),
    /// A proxy or a managed service does not pass on a kind of command that stockgate needs.
    #[error("{0}")]
    Unsupported(String),
    #[error("Sentinel has made {0} the master")]
    NewMaster(Host),
    #[error("{}{host}: {fault}", if *role == Role::Sentinel { "Sentinel " } else { "" })]
    At { host: Host, role: Role, fault: Box<Fault> },
}

/// Why a node connects to a host.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// A server that `--redis` names.
    Given,
    Sentinel,
    NamedByCluster,
    NamedBySentinel,
}

impl Fault {
    pub fn code(&self) -> Option<&str> {
        if let Self::Refused { code, .. } = self { Some(code) } else { None }
    }

    /// Redis 6 reports this under another code when it happens in a script.
    pub fn is_out_of_memory(&self) -> bool {
        matches!(self, Self::Refused { code, detail } if code == "OOM" || detail.contains("OOM command"))
    }

    /// Whether the fault may end with no change to the node's settings.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Refused { code, detail } => {
                TRANSIENT_CODES.contains(&code.as_str()) || detail.contains("max number of clients")
                    // Redis 6 reports the errors in a script under the code ERR.
                    || TRANSIENT_CODES.iter().any(|code| detail.contains(&format!(" -{code} ")))
            }
            Self::Driver(error) => {
                matches!(error.kind(), ErrorKind::Io | ErrorKind::ClusterConnectionNotFound)
                    && !error.to_string().to_lowercase().contains("certificate")
            }
            Self::Timeout | Self::NewMaster(_) => true,
            Self::Misconfigured(_) | Self::Unsupported(_) => false,
            Self::At { fault, .. } => fault.is_transient(),
        }
    }

    pub fn at(self, host: &Host, role: Role) -> Self {
        Self::At { host: host.clone(), role, fault: Box::new(self) }
    }

    /// Returns the first permanent fault, or else the first transient one.
    pub fn most_serious(faults: impl IntoIterator<Item = Self>) -> Option<Self> {
        faults.into_iter().min_by_key(Self::is_transient)
    }
}

/// Of a pipeline's errors, the first is the cause.
impl From<RedisError> for Fault {
    fn from(error: RedisError) -> Self {
        let refused = |code: &str, detail: Option<&str>| Self::Refused {
            code: code.into(),
            // Redis quotes an unknown command with its arguments, and AUTH's argument is the password.
            detail: detail
                .and_then(|text| text.split(", with args").next())
                .unwrap_or_default()
                .into(),
        };
        match (error.clone().into_server_errors().as_deref(), error.code()) {
            (Some([(_, first), ..]), _) => refused(first.code(), first.details()),
            (_, Some(code)) => refused(code, error.detail()),
            _ => Self::Driver(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_does_not_quote_a_password() {
        let reply = b"-ERR unknown command 'AUTH', with args beginning with: 'hunter2'\r\n";
        let error = redis::parse_redis_value(reply).unwrap().extract_error().unwrap_err();
        assert_eq!(Fault::from(error).to_string(), "ERR: unknown command 'AUTH'");
    }
}
