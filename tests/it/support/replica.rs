//! A real MariaDB with an asynchronous replica, and what an operator does to them.

use super::{cluster::Cluster, daemon::Daemon, eventually};

/// The primary, and its replica. A restart makes either one writable.
pub fn start_pair() -> [Daemon; 2] {
    let [primary, replica] = [1, 2].map(|id| {
        let id = format!("--server-id={id}");
        Daemon::start_as(None, &[], &["--log-bin", "--log-slave-updates", "--sync-binlog=1", &id])
    });
    replica.root().run(&format!(
        "SET GLOBAL read_only = ON;
         CHANGE MASTER TO master_host = '127.0.0.1', master_port = {}, master_user = 'root',
             master_use_gtid = slave_pos;
         START SLAVE",
        primary.port
    ));
    [primary, replica]
}

impl Cluster {
    /// From now on the replica gets none of the primary's commits.
    pub fn hold_replica_behind(&self) {
        self.members[1].root().run("STOP SLAVE IO_THREAD");
    }

    /// From now on the primary shows a commit only when the replica has it.
    pub fn make_semi_synchronous(&self) {
        let mut primary = self.members[0].root();
        primary.run(
            "SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC,
                 GLOBAL rpl_semi_sync_master_timeout = 3600000, GLOBAL rpl_semi_sync_master_enabled = ON",
        );
        self.hold_replica_behind();
        self.members[1].root().run("SET GLOBAL rpl_semi_sync_slave_enabled = ON; START SLAVE");
        eventually(|| {
            primary.run("SHOW STATUS LIKE 'Rpl_semi_sync_master_clients'")[0].ends_with(" 1")
        });
    }

    /// Makes the primary read-only, and waits until the replica has all of its commits.
    pub fn demote_primary(&self) {
        let mut primary = self.members[0].root();
        primary.run("SET GLOBAL read_only = ON");
        self.wait_until_replica_applies(&primary.run("SELECT @@gtid_binlog_pos")[0]);
        self.hold_replica_behind();
    }

    /// Lets the replica apply what it has received, and makes it writable. The primary must be
    /// dead or demoted, or the replica held behind.
    pub fn promote_replica(&self) {
        let mut replica = self.members[1].root();
        // A primary that has just died may have sent more than the replica has read.
        eventually(|| replica.column("SHOW SLAVE STATUS", "Slave_IO_Running") != "Yes");
        self.wait_until_replica_applies(&replica.column("SHOW SLAVE STATUS", "Gtid_IO_Pos"));
        replica.run("STOP SLAVE; RESET SLAVE ALL; SET GLOBAL read_only = OFF");
    }

    fn wait_until_replica_applies(&self, position: &str) {
        let wait = format!("SELECT MASTER_GTID_WAIT('{position}', 60)");
        assert_eq!(self.members[1].root().run(&wait), ["0"]);
    }
}
