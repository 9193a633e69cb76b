//! What the operator can do about a fault. A managed Redis has no configuration file and no
//! `CONFIG SET`, so advice about a setting also says what to do there.

use super::{
    address::Host,
    fault::{Fault, Role},
};
use crate::plumbing::certificate_advice;

/// Advice to add to an error, by words in that error. The first match wins.
type Table = &'static [(&'static str, &'static str)];

const FOR_ANY_SERVER: Table = &[
    ("NOAUTH", "; give it as redis://:PASSWORD@HOST:PORT"),
    ("WRONGPASS", "; check the password, and the user before its colon, which may be left out"),
    ("without any password configured", "; leave the password out of --redis"),
    ("run the 'info'", "; the queue needs that, so give the user +info, or use --queue sql"),
    ("NOPERM", RIGHTS),
    ("can't run this command", RIGHTS),
    ("unknown command 'INFO'", "; the queue needs that to check Redis, so use --queue sql"),
    ("unknown command 'WATCH'", "; only --gate watch needs that, so use --gate lua"),
    ("unknown command 'SELECT'", "; leave the number of the database out of --redis"),
    ("unknown command 'AUTH'", "; leave the password out of --redis"),
    ("unknown command", COMMANDS),
    ("Unknown Redis command", COMMANDS),
    (
        "CertificateRequired",
        "; set its tls-auth-clients to no, or on a managed Redis turn off client certificates \
        (mutual TLS) in the service's settings",
    ),
];
const RIGHTS: &str = "; give the user the keys and commands that docs/redis.md lists, with ACL \
    SETUSER or in the access rules of a managed Redis";
const COMMANDS: &str = "; stockgate needs Lua scripts (EVAL), transactions (MULTI) and the other \
    commands that docs/redis.md lists. If this is a proxy, give --redis the address of the Redis \
    behind it. If your provider blocks the commands, use another Redis, or leave out --redis and \
    the flags that need it: stockgate sells without Redis";

const FOR_A_SENTINEL: Table = &[
    ("NOAUTH", "; add the Sentinels' own password to --redis as ?sentinel-password=PASSWORD"),
    ("WRONGPASS", "; check sentinel-password and sentinel-user in --redis"),
    ("without any password configured", "; leave sentinel-password out of --redis"),
    ("NOPERM", "; give the sentinel-user the commands that docs/redis.md lists for it"),
    ("No such master", "; the name in --redis must be one that SENTINEL MASTERS lists"),
    (
        "unknown command 'SENTINEL'",
        "; it is not a Sentinel, so give the Sentinels' ports, or leave +sentinel out of --redis",
    ),
];

const WRONG_NAME: &str = "not valid for name";
const FOR_A_CLUSTER_MEMBER: Table = &[(
    WRONG_NAME,
    "; the Cluster announces this address, and the certificate does not list it. Add the address \
    to the certificate, or make each member announce a name that is listed: set \
    cluster-announce-hostname, and set cluster-preferred-endpoint-type to hostname (Redis 7 or \
    later). If a managed Redis allows neither, use an endpoint without cluster mode, with rediss://",
)];
const FOR_A_SERVER_OF_SENTINEL: Table = &[(
    WRONG_NAME,
    "; Sentinel announces this address, and the certificate does not list it. Add the address to \
    the certificate, or make Sentinel announce a name that is listed: set resolve-hostnames and \
    announce-hostnames to yes, and use the names in sentinel monitor and replica-announce-ip",
)];

impl Fault {
    pub fn with_advice(&self) -> String {
        let text = self.to_string();
        let (cause, for_role) = match self {
            Self::At { fault, role, .. } => (&**fault, role.advice()),
            _ => (self, Table::default()),
        };
        // Redis 6 quotes a command with backticks.
        let words = text.replace('`', "'");
        let found = for_role.iter().chain(FOR_ANY_SERVER).find(|(key, _)| words.contains(key));
        let advice = match (found, cause) {
            (Some((_, advice)), _) => advice,
            (None, Self::Unsupported(_)) => COMMANDS,
            (None, _) => certificate_advice(&text),
        };
        format!("{text}{advice}")
    }

    /// Adds advice for a host that has never answered, which may not be the Redis that was meant.
    pub fn with_advice_for_start(&self) -> String {
        let advice = match self {
            Self::Refused { .. } => "",
            Self::At { fault, .. } if fault.code().is_some() => "",
            Self::At { host: Host::Socket(_), .. } => {
                "; check the path, and that this user may write to the socket (unixsocketperm)"
            }
            Self::At { role: Role::NamedByCluster, .. } => {
                "; the Cluster announces this address, so the node must be able to reach it"
            }
            Self::At { role: Role::NamedBySentinel, .. } => {
                "; Sentinel announces this address, so the node must be able to reach it"
            }
            _ => "; check the address, whether it takes TLS (rediss://), and its tls-auth-clients",
        };
        format!("{self}{advice}")
    }
}

impl Role {
    fn advice(self) -> Table {
        match self {
            Self::Given => &[],
            Self::Sentinel => FOR_A_SENTINEL,
            Self::NamedByCluster => FOR_A_CLUSTER_MEMBER,
            Self::NamedBySentinel => FOR_A_SERVER_OF_SENTINEL,
        }
    }
}
