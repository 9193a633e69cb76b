//! Puts another ledger in the place of the one in use: a replica, a dump or a backup.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::Command,
};

use super::plan::Replacement;
use crate::support::{
    assert_succeeds, cli::Cli, daemon::Daemon, eventually, mysql::Mysql, process::installed,
    server::Server,
};

/// Takes the copy that [`replace_database`] puts in place.
pub fn copy_database(daemon: &Daemon, tables: &Mysql, replacement: Replacement) {
    match replacement {
        Replacement::CurrentReplica => {}
        Replacement::LaggingReplica => {
            // The files of a frozen server are those that a crash would leave.
            daemon.signal("STOP");
            assert_succeeds(Command::new("cp").arg("-a").arg(daemon.data()).arg(copy_of(daemon)));
            daemon.signal("CONT");
        }
        Replacement::Dump => {
            let mut dump = client("mysqldump", daemon, tables);
            dump.args(["--single-transaction", "--no-tablespaces", "--hex-blob"]);
            assert_succeeds(dump.stdout(File::create(copy_of(daemon)).unwrap()));
            wait_for_a_heartbeat(tables);
        }
        Replacement::Backup => unreachable!("a backup is of SQLite"),
    }
}

/// Nodes know a dump by a heartbeat that it lacks. One node's is enough, even if the others are frozen.
fn wait_for_a_heartbeat(tables: &Mysql) {
    let beats = || tables.root().run("SELECT HEX(node), beat FROM stockgate_beats");
    let dumped = beats();
    eventually(|| beats().iter().any(|beat| !dumped.contains(beat)));
}

pub fn replace_database(daemon: &mut Daemon, tables: &Mysql, replacement: Replacement) {
    let copy = copy_of(daemon);
    if replacement == Replacement::Dump {
        assert_succeeds(client("mysql", daemon, tables).stdin(File::open(&copy).unwrap()));
        return fs::remove_file(copy).unwrap();
    }
    daemon.kill();
    if replacement == Replacement::LaggingReplica {
        fs::remove_dir_all(daemon.data()).unwrap();
        fs::rename(copy, daemon.data()).unwrap();
    }
    daemon.restart_as_another_server();
}

fn copy_of(daemon: &Daemon) -> PathBuf {
    daemon.data().with_file_name("copy")
}

fn client(program: &str, daemon: &Daemon, tables: &Mysql) -> Command {
    let mut client = Command::new(installed(program));
    client.args(["--no-defaults", "--protocol=tcp", "--host=127.0.0.1", "--user=root"]);
    client.arg(format!("--port={}", daemon.port)).arg(&tables.name);
    client
}

pub fn back_up(node: &Server) {
    Cli::in_folder(node.folder.path(), &["backup", "backup.db"]).run().text();
}

/// The node must be stopped.
pub fn put_backup_in_place(node: &Server) {
    for log in ["stockgate.db-wal", "stockgate.db-shm"].map(|file| node.path(file)) {
        if log.exists() {
            fs::remove_file(log).unwrap();
        }
    }
    fs::rename(node.path("backup.db"), node.path("stockgate.db")).unwrap();
}
