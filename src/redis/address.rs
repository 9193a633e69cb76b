//! Where Redis is, and how to log in. `url` reads this from `--redis`.

use std::{fmt, time::Duration};

use crate::plumbing::ServerUrl;

/// Selling without Redis is quicker than waiting longer for it.
pub(super) const CALL_TIMEOUT: Duration = Duration::from_millis(250);
/// A queue in Redis gets more time: nothing sells without it, and Redis may pause for its disk.
const QUEUE_CALL_TIMEOUT: Duration = Duration::from_secs(2);

/// `Display` leaves out the logins.
#[derive(Clone)]
pub struct Address {
    pub(super) topology: Topology,
    pub(super) has_tls: bool,
    /// The single server, some members of the Cluster, or the Sentinels.
    pub(super) hosts: Vec<Host>,
    pub(super) login: Login,
    pub(super) database: u16,
    /// The certificate authority, in PEM form. `None` means the system's authorities.
    pub(super) authority: Option<Vec<u8>>,
    /// A Redis that holds the queue must persist its data. It also stays in use while full, so that
    /// it can drain.
    pub(super) holds_queue: bool,
    /// A call that takes longer is an outage.
    pub call_timeout: Duration,
}

#[derive(Clone)]
pub(super) enum Topology {
    Single,
    Cluster,
    /// `login` is for the Sentinels, which never get the master's login.
    Sentinel {
        master_name: String,
        login: Login,
    },
}

#[derive(Clone, Default)]
pub(super) struct Login {
    pub user: Option<String>,
    pub password: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Host {
    Tcp(String, u16),
    /// The path of a Unix socket.
    Socket(String),
}

impl Address {
    #[must_use]
    pub fn for_queue(self) -> Self {
        Self { holds_queue: true, call_timeout: QUEUE_CALL_TIMEOUT, ..self }
    }

    pub(super) fn is_cluster(&self) -> bool {
        matches!(self.topology, Topology::Cluster)
    }

    /// `suffix` is empty, `+cluster` or `+sentinel`.
    pub(super) fn scheme(&self, suffix: &str) -> String {
        format!("redis{}{suffix}://", if self.has_tls { "s" } else { "" })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts = self.hosts.iter().map(Host::to_string).collect::<Vec<_>>().join(",");
        match &self.topology {
            Topology::Single => write!(f, "{}{hosts}", self.scheme(""))?,
            Topology::Cluster => write!(f, "{}{hosts}", self.scheme("+cluster"))?,
            Topology::Sentinel { master_name, .. } => {
                write!(f, "{}{hosts}/{master_name}", self.scheme("+sentinel"))?;
            }
        }
        if self.database > 0 { write!(f, "/{}", self.database) } else { Ok(()) }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(name, port) => f.write_str(&ServerUrl::host_and_port(name, *port)),
            Self::Socket(path) => f.write_str(path),
        }
    }
}
