//! `redis[s][+cluster]://USER:PASSWORD@HOST:PORT,HOST:PORT/DATABASE?ssl-ca=FILE`

use std::{fmt, time::Duration};

use crate::plumbing::{ServerUrl, read_authority};

const DEFAULT_PORT: u16 = 6379;
/// Selling without Redis is quicker than waiting longer for it.
const CALL_TIMEOUT: Duration = Duration::from_millis(250);
/// A queue in Redis gets more time: nothing sells without it, and Redis may pause for its disk.
const QUEUE_CALL_TIMEOUT: Duration = Duration::from_secs(2);

/// Where Redis is. `Display` leaves out the login.
#[derive(Clone)]
pub struct Address {
    pub(super) is_cluster: bool,
    pub(super) has_tls: bool,
    /// Only a Cluster has more than one host.
    pub(super) hosts: Vec<(String, u16)>,
    pub(super) user: Option<String>,
    pub(super) password: Option<String>,
    pub(super) database: u16,
    /// The certificate authority, in PEM form. `None` means the system's authorities.
    pub(super) authority: Option<Vec<u8>>,
    /// A Redis that holds the queue must persist its data. It also stays in use while full, so that
    /// it can drain.
    pub(super) holds_queue: bool,
    /// A call that takes longer is an outage.
    pub call_timeout: Duration,
}

impl Address {
    /// The error never repeats the URL.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (has_tls, is_cluster, rest) = match text.trim().split_once("://") {
            Some(("redis", rest)) => (false, false, rest),
            Some(("rediss", rest)) => (true, false, rest),
            Some(("redis+cluster", rest)) => (false, true, rest),
            Some(("rediss+cluster", rest)) => (true, true, rest),
            _ => {
                return Err("must begin with redis://, rediss:// for TLS, redis+cluster:// or \
                    rediss+cluster://"
                    .into());
            }
        };
        let urls = url_of_each_host(rest).ok_or_else(|| {
            format!("must be redis://:PASSWORD@HOST:PORT/NUMBER, {}", ServerUrl::ESCAPES)
        })?;
        let hosts: Vec<_> =
            urls.iter().map(|url| (url.host.clone(), url.port.unwrap_or(DEFAULT_PORT))).collect();
        let ServerUrl { user, password, path, options, .. } =
            urls.into_iter().next().expect("a split has a part");

        if user.is_some() && password.is_none() {
            return Err("needs a colon before its password, as in redis://:PASSWORD@HOST".into());
        }
        if hosts.len() > 1 && !is_cluster {
            return Err("names several hosts, which only redis+cluster:// takes".into());
        }
        let database = match if path.is_empty() { Ok(0) } else { path.parse() } {
            Ok(1..) if is_cluster => {
                return Err("names a database, and a Cluster has only 0".into());
            }
            Ok(number) => number,
            Err(_) => return Err("may end only in the number of a database, such as /0".into()),
        };
        let authority =
            match &options[..] {
                [] => None,
                [(name, file)] if name == "ssl-ca" && has_tls => Some(read_authority(file)?),
                [(name, _)] if name == "ssl-ca" => {
                    return Err("has an ssl-ca, and so must begin with rediss".into());
                }
                _ => return Err(
                    "takes no ?options but one ssl-ca; a password goes in redis://:PASSWORD@HOST"
                        .into(),
                ),
            };
        Ok(Self {
            is_cluster,
            has_tls,
            hosts,
            user,
            password,
            database,
            authority,
            holds_queue: false,
            call_timeout: CALL_TIMEOUT,
        })
    }

    #[must_use]
    pub fn for_queue(self) -> Self {
        Self { holds_queue: true, call_timeout: QUEUE_CALL_TIMEOUT, ..self }
    }

    pub(super) fn scheme(&self, is_cluster: bool) -> String {
        let (tls, cluster) = (self.has_tls.then_some("s"), is_cluster.then_some("+cluster"));
        format!("redis{}{}://", tls.unwrap_or_default(), cluster.unwrap_or_default())
    }
}

/// Splits a URL of several hosts into one URL for each. `rest` is the text after the scheme.
fn url_of_each_host(rest: &str) -> Option<Vec<ServerUrl>> {
    let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
    let (hosts, tail) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    hosts
        .split(',')
        .map(|host| ServerUrl::parse(&format!("redis://{login}@{host}{tail}")))
        .collect()
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts = self.hosts.iter().map(|(host, port)| ServerUrl::host_and_port(host, *port));
        write!(f, "{}{}", self.scheme(self.is_cluster), hosts.collect::<Vec<_>>().join(","))?;
        if self.database > 0 { write!(f, "/{}", self.database) } else { Ok(()) }
    }
}
