//! Real database servers that hold one database, and whose primary a test can kill.

use super::{
    daemon::Daemon, eventually, galera, group_replication, mysql::Mysql, replica, server::Server,
};

pub struct Cluster {
    /// The first is the primary at the start.
    pub members: Vec<Daemon>,
    pub database: Mysql,
}

impl Cluster {
    /// Has no failover of its own: `replica` has the operator's steps.
    pub fn with_replica() -> Self {
        Self::of(replica::start_pair().into())
    }

    pub fn galera() -> Self {
        Self::of(galera::start_cluster::<3>().into())
    }

    pub fn group_replication() -> Self {
        Self::of(group_replication::start_group().into())
    }

    fn of(members: Vec<Daemon>) -> Self {
        let database = Mysql::on(&members[0]);
        // The grant is the last thing that the members have to get.
        let grants = format!("mysql.db WHERE user = '{}'", database.name);
        for member in &members {
            eventually(|| member.root().count(&grants) == 1);
        }
        Self { members, database }
    }

    /// Lists every member.
    pub fn url(&self) -> String {
        self.database.url_on(&self.members.iter().map(|member| member.port).collect::<Vec<_>>())
    }

    pub fn node(&self) -> Server {
        Server::start_after(&format!("export STOCKGATE_DATABASE={}", self.url()))
    }

    pub fn kill_primary(&mut self) {
        self.members[0].kill();
    }

    /// How many orders member `at` has.
    pub fn orders_on(&self, at: usize) -> usize {
        self.members[at].root().count(&format!("{}.stockgate_orders", self.database.name))
    }
}
