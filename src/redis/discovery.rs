//! Finds the servers behind an address: a Cluster's members, or the master that Sentinel names.

use parking_lot::Mutex;

use super::{
    address::{Address, Host, Topology},
    connection::Connection,
    fault::{Fault, Result, Role},
    sentinel::{Master, Sentinels},
};

pub(super) struct Discovery {
    pub address: Address,
    /// The known members of a Cluster. They lead back to it when the hosts in the address are gone.
    members: Mutex<Vec<Host>>,
    sentinels: Option<Sentinels>,
    /// The master that the Sentinels named at the latest [`Self::connect`].
    master: Mutex<Option<Master>>,
}

impl Discovery {
    pub fn new(address: Address) -> Self {
        let sentinels = match &address.topology {
            Topology::Sentinel { master_name, login } => {
                Some(Sentinels::new(&address, master_name, login))
            }
            Topology::Single | Topology::Cluster => None,
        };
        Self { address, members: Mutex::default(), sentinels, master: Mutex::default() }
    }

    /// Connects to wherever Redis is now.
    pub async fn connect(&self) -> Result<Connection> {
        if let Some(sentinels) = &self.sentinels {
            let master = sentinels.master().await?;
            *self.master.lock() = Some(master);
        }
        self.connect_again().await
    }

    /// Opens another connection to the Redis that [`Self::connect`] has found.
    pub async fn connect_again(&self) -> Result<Connection> {
        if self.address.is_cluster() {
            let hosts: Vec<_> = self.known_hosts().into_iter().map(|(host, _)| host).collect();
            return Connection::to_cluster(&self.address, &hosts).await;
        }
        let master = self.master.lock().as_ref().map(|master| master.host.clone());
        Connection::to_host(&self.address, master.as_ref().unwrap_or(&self.address.hosts[0])).await
    }

    pub async fn learn_members(&self, connection: &mut Connection) -> Result<()> {
        if self.address.is_cluster() {
            *self.members.lock() = connection.cluster_members().await?;
        }
        Ok(())
    }

    /// Fails if the Sentinels have chosen another master. An old master that is still alive takes
    /// writes for several seconds more, so no call would fail.
    pub async fn check_master(&self) -> Result<()> {
        let Some(sentinels) = &self.sentinels else { return Ok(()) };
        match (sentinels.monitor_master().await, &*self.master.lock()) {
            (Some(new), Some(old)) if new.epoch > old.epoch && new.host != old.host => {
                Err(Fault::NewMaster(new.host))
            }
            _ => Ok(()),
        }
    }

    /// The servers that hold the data, or may do so after a failover.
    pub async fn servers(&self) -> Result<Vec<(Host, Role)>> {
        let Some(sentinels) = &self.sentinels else { return Ok(self.known_hosts()) };
        let (master, replicas) = (sentinels.master().await?.host, sentinels.replicas().await);
        let mut servers = Vec::new();
        add_new_hosts(&mut servers, [master].into_iter().chain(replicas), Role::NamedBySentinel);
        Ok(servers)
    }

    fn known_hosts(&self) -> Vec<(Host, Role)> {
        let mut hosts = Vec::new();
        add_new_hosts(&mut hosts, self.address.hosts.clone(), Role::Given);
        add_new_hosts(&mut hosts, self.members.lock().clone(), Role::NamedByCluster);
        hosts
    }
}

pub(super) fn add_new_hosts(
    known: &mut Vec<(Host, Role)>,
    hosts: impl IntoIterator<Item = Host>,
    role: Role,
) {
    for host in hosts {
        if known.iter().all(|(other, _)| *other != host) {
            known.push((host, role));
        }
    }
}
