//! What can go wrong in talking to Redis.

use redis::{ErrorKind, RedisError};

use crate::plumbing::certificate_advice;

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

/// Advice to add to an error of Redis, by words in that error.
const ADVICE: [(&str, &str); 7] = [
    ("NOAUTH", "; give it as redis://:PASSWORD@HOST:PORT"),
    ("WRONGPASS", "; check the password, and the user before its colon, which may be left out"),
    ("without any password configured", "; leave the password out of --redis"),
    ("run the 'info'", "; the queue needs that, so give the user +info"),
    ("NOPERM", RIGHTS),
    ("can't run this command", RIGHTS),
    ("CertificateRequired", "; set its tls-auth-clients to no"),
];
const RIGHTS: &str = "; give the user the keys and commands that docs/redis.md lists";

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
    #[error("{host}: {fault}")]
    At { host: String, fault: Box<Fault> },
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
            }
            Self::Driver(error) => {
                matches!(error.kind(), ErrorKind::Io | ErrorKind::ClusterConnectionNotFound)
                    && !error.to_string().to_lowercase().contains("certificate")
            }
            Self::Timeout => true,
            Self::Misconfigured(_) => false,
            Self::At { fault, .. } => fault.is_transient(),
        }
    }

    pub fn with_advice(&self) -> String {
        let text = self.to_string();
        let advice = ADVICE.into_iter().find(|(words, _)| text.contains(words));
        format!("{text}{}", advice.map_or(certificate_advice(&text), |(_, advice)| advice))
    }

    /// Adds advice for a host that has never answered, which may not be the Redis that was meant.
    pub fn with_advice_for_start(&self) -> String {
        let fault = if let Self::At { fault, .. } = self { fault } else { self };
        let advice =
            "; check the address, whether it takes TLS (rediss://), and its tls-auth-clients";
        format!("{self}{}", if fault.code().is_none() { advice } else { "" })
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
