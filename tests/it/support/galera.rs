//! A real Galera cluster of two MariaDB members, on free ports.

use std::{env, path::Path};

use super::{daemon::Daemon, eventually, process::free_port, sql::Session};

/// The second member outvotes the first, so it goes on alone if that one dies.
pub fn start_cluster() -> [Daemon; 2] {
    let provider = env::var("TEST_GALERA").unwrap_or("/usr/lib/galera/libgalera_smm.so".into());
    assert!(Path::new(&provider).exists(), "{provider} is missing; scripts/test installs it");
    let (folder, path) = (tempfile::tempdir().unwrap(), env::var("PATH").unwrap());
    let variables = [
        format!("PATH={}/tests/galera:{path}", env!("CARGO_MANIFEST_DIR")),
        format!("SST_FOLDER={}", folder.path().display()),
    ];
    let ports = [free_port(), free_port()];
    [0, 1].map(|n| {
        let (own, weight) = (format!("127.0.0.1:{}", ports[n]), n + 1);
        let peer = if n == 0 { String::new() } else { format!("127.0.0.1:{}", ports[0]) };
        let member = Daemon::start_as(
            None,
            &variables,
            &[
                "--wsrep-on=ON",
                "--binlog-format=ROW",
                "--innodb-autoinc-lock-mode=2",
                "--wsrep-sst-method=copy",
                &format!("--wsrep-provider={provider}"),
                &format!("--wsrep-cluster-address=gcomm://{peer}"),
                &format!("--wsrep-node-address={own}"),
                &format!(
                    "--wsrep-provider-options=gmcast.listen_addr=tcp://{own};\
                     ist.recv_addr=127.0.0.1:{};pc.weight={weight};gcache.size=16M",
                    free_port()
                ),
            ],
        );
        // A member closes its clients' connections while it joins.
        let status =
            || Session::root(member.port)?.try_run("SHOW STATUS LIKE 'wsrep_local_state_comment'");
        eventually(|| status().is_ok_and(|rows| rows[0].ends_with("Synced")));
        member
    })
}
