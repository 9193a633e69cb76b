//! A real Galera cluster of MariaDB members, on free ports.

use std::{array, env, fs, path::Path};

use super::{daemon::Daemon, eventually, process::free_port, sql::Session};

/// Of two members, the second outvotes the first, so it goes on alone if that one dies.
pub fn start_cluster<const N: usize>() -> [Daemon; N] {
    let provider = env::var("TEST_GALERA").unwrap_or("/usr/lib/galera/libgalera_smm.so".into());
    assert!(Path::new(&provider).exists(), "{provider} is missing; scripts/test installs it");
    let (folder, path) = (tempfile::tempdir().unwrap(), env::var("PATH").unwrap());
    let variables = [
        format!("PATH={}/tests/galera:{path}", env!("CARGO_MANIFEST_DIR")),
        format!("SST_FOLDER={}", folder.path().display()),
    ];
    let ports = [(); N].map(|()| free_port());
    array::from_fn(|n| {
        for left_by_the_last_joiner in fs::read_dir(&folder).unwrap() {
            fs::remove_file(left_by_the_last_joiner.unwrap().path()).unwrap();
        }
        let (own, weight) = (format!("127.0.0.1:{}", ports[n]), if N == 2 { n + 1 } else { 1 });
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
