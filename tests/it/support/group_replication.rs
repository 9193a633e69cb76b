//! A real MySQL Group Replication of three members, with a single primary.

use std::env;

use uuid::Uuid;

use super::{daemon::Daemon, eventually, process::free_port};

/// The first member is the primary.
pub fn start_group() -> [Daemon; 3] {
    let mysqld = env::var_os("TEST_MYSQLD").expect("a MySQL; scripts/test --clusters installs one");
    let addresses = [(); 3].map(|()| format!("127.0.0.1:{}", free_port()));
    let name = Uuid::new_v4();
    [0, 1, 2].map(|n| {
        let member = Daemon::start_as(
            Some(mysqld.clone().into()),
            &[],
            &[
                &format!("--server-id={}", n + 1),
                "--gtid-mode=ON",
                "--enforce-gtid-consistency=ON",
                "--report-host=127.0.0.1",
                "--plugin-load-add=group_replication.so",
                "--group-replication-start-on-boot=OFF",
                "--group-replication-ip-allowlist=127.0.0.1",
                "--group-replication-consistency=EVENTUAL", // the default of MySQL 8.0
                &format!("--group-replication-group-name={name}"),
                &format!("--group-replication-local-address={}", addresses[n]),
                &format!("--group-replication-group-seeds={}", addresses[0]),
            ],
        );
        let mut root = member.root();
        root.run(&format!("SET GLOBAL group_replication_bootstrap_group = {}", n == 0));
        root.run("START GROUP_REPLICATION USER = 'root'");
        let online = "performance_schema.replication_group_members WHERE member_state = 'ONLINE'";
        eventually(|| root.count(online) == n + 1);
        member
    })
}
