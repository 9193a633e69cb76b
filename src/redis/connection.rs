//! A connection to one server or to a Cluster, with the same calls for both.

use std::time::Duration;

use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, FromRedisValue,
    IntoConnectionInfo, Pipeline, RedisConnectionInfo, RedisResult, TlsCertificates, Value,
    aio::MultiplexedConnection, cluster::ClusterClient, cluster_async::ClusterConnection,
    io::tcp::TcpSettings,
};
use tokio::time::timeout;

use super::{
    address::{Address, Host},
    fault::{Fault, Result},
};
use crate::metrics::METRICS;

/// The timeout for one host. A Cluster gets three times this, to give up on a dead host and find
/// the others.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// Enough to follow a slot that has moved.
const CLUSTER_RETRIES: u32 = 2;
const CLUSTER_RETRY_MILLIS: (u64, u64) = (5, 20);

/// Clones of a connection share its sockets.
#[derive(Clone)]
pub(super) struct Connection {
    to: Peer,
    call_timeout: Duration,
}

#[derive(Clone)]
enum Peer {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Connection {
    pub async fn to_cluster(address: &Address, hosts: &[Host]) -> Result<Self> {
        let hosts = hosts.iter().map(|host| settings(address, host));
        let mut builder = ClusterClient::builder(hosts.collect::<RedisResult<Vec<_>>>()?)
            .tcp_settings(tcp_settings())
            .connection_timeout(CONNECT_TIMEOUT)
            .retries(CLUSTER_RETRIES)
            .min_retry_wait(CLUSTER_RETRY_MILLIS.0)
            .max_retry_wait(CLUSTER_RETRY_MILLIS.1);
        if let Some(certificates) = certificates(address) {
            builder = builder.certs(certificates);
        }
        let cluster = within(3 * CONNECT_TIMEOUT, builder.build()?.get_async_connection()).await?;
        Ok(Self { to: Peer::Cluster(cluster), call_timeout: address.call_timeout })
    }

    /// Connects to one host, and follows no redirection even if the host is in a Cluster.
    pub async fn to_host(address: &Address, host: &Host) -> Result<Self> {
        let client = match certificates(address) {
            Some(certificates) => Client::build_with_tls(settings(address, host)?, certificates)?,
            None => Client::open(settings(address, host)?)?,
        };
        let untimed =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let opening = client.get_multiplexed_async_connection_with_config(&untimed);
        let server = within(CONNECT_TIMEOUT, opening).await?;
        Ok(Self { to: Peer::Single(server), call_timeout: address.call_timeout })
    }

    pub async fn query<T: FromRedisValue>(&mut self, commands: &Pipeline) -> Result<T> {
        let _timer = METRICS.redis_seconds.start_timer();
        self.query_unmeasured(commands).await
    }

    /// A Sentinel's latency delays no order, so it stays out of the metrics.
    pub async fn query_unmeasured<T: FromRedisValue>(&mut self, commands: &Pipeline) -> Result<T> {
        match &mut self.to {
            Peer::Single(server) => within(self.call_timeout, commands.query_async(server)).await,
            Peer::Cluster(cluster) => {
                within(self.call_timeout, commands.query_async(cluster)).await
            }
        }
    }

    /// In a Cluster, every primary must answer.
    pub async fn ping(&mut self) -> Result<()> {
        let (ping, _timer) = (redis::cmd("PING"), METRICS.redis_seconds.start_timer());
        match &mut self.to {
            Peer::Single(server) => within(self.call_timeout, ping.exec_async(server)).await,
            Peer::Cluster(cluster) => within(self.call_timeout, ping.exec_async(cluster)).await,
        }
    }

    /// The addresses that a Cluster announces for its members.
    pub async fn cluster_members(&mut self) -> Result<Vec<Host>> {
        let (ranges,): (Vec<Vec<Value>>,) =
            self.query(redis::pipe().cmd("CLUSTER").arg("SLOTS")).await?;
        // Each range is its first slot, its last, and its members, which begin with a host and a port.
        let members = ranges.iter().flatten().filter_map(|member| match member.as_sequence()? {
            [host, port, ..] => {
                String::from_redis_value_ref(host).ok().zip(u16::from_redis_value_ref(port).ok())
            }
            _ => None,
        });
        // A member whose address is not known has an empty name or a question mark.
        let known = members.filter(|(name, _)| !["", "?"].contains(&name.as_str()));
        Ok(known.map(|(name, port)| Host::Tcp(name, port)).collect())
    }
}

fn settings(address: &Address, host: &Host) -> RedisResult<ConnectionInfo> {
    let host = match host.clone() {
        Host::Tcp(host, port) if address.has_tls => {
            ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None }
        }
        Host::Tcp(host, port) => ConnectionAddr::Tcp(host, port),
        Host::Socket(path) => ConnectionAddr::Unix(path.into()),
    };
    let mut login =
        RedisConnectionInfo::default().set_db(address.database.into()).set_skip_set_lib_name();
    if let Some(user) = &address.login.user {
        login = login.set_username(user);
    }
    if let Some(password) = &address.login.password {
        login = login.set_password(password);
    }
    Ok(host.into_connection_info()?.set_redis_settings(login).set_tcp_settings(tcp_settings()))
}

fn tcp_settings() -> TcpSettings {
    TcpSettings::default().set_nodelay(true)
}

fn certificates(address: &Address) -> Option<TlsCertificates> {
    address.authority.clone().map(|pem| TlsCertificates { client_tls: None, root_cert: Some(pem) })
}

async fn within<T>(
    call_timeout: Duration,
    call: impl Future<Output = RedisResult<T>>,
) -> Result<T> {
    Ok(timeout(call_timeout, call).await.map_err(|_| Fault::Timeout)??)
}
