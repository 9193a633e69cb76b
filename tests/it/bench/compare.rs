//! `stockgate bench compare`

use std::{fs, os::unix::fs::symlink, path::Path};

use crate::support::{
    cli::{Cli, CommandOutput},
    eventually,
    mysql::Mysql,
    redis::Shape,
    server::{Server, stock},
};

fn compare(folder: &Path, database: &str, flags: &[&str]) -> CommandOutput {
    let small = ["bench", "compare", "--buyers=150", "--connections=30", "--rounds=1"];
    let cli = Cli::in_folder(folder, &[&small, flags].concat())
        .env("STOCKGATE_SCRATCH_DATABASE", database);
    // A shop's own settings must not reach the nodes.
    cli.env("STOCKGATE_MAX_RATE", "nonsense").env("STOCKGATE_REDIS", "").run()
}

#[test]
fn every_guard_gate_and_queue_is_run_and_reported() {
    let (folder, database) = (tempfile::tempdir().unwrap(), Mysql::default());
    let redis = Shape::Single.shared_durable().url();
    let said = compare(folder.path(), &database.url(), &["--redis", &redis]);
    let report = fs::read_to_string(folder.path().join("stockgate-compare.html")).unwrap();
    for text in [said.text(), &report] {
        for flags in
            "pessimistic conditional optimistic redis-lock lua watch segments sql".split(' ')
        {
            assert!(text.matches(flags).count() >= 2, "no {flags} in {text}");
        }
        assert!(text.contains("--queue redis") && text.contains("Run with the defaults"), "{text}");
        assert!(!text.contains("left out") && !text.contains("hunter2"), "{text}");
    }
    assert_eq!((report.matches("<svg").count(), report.matches("<rect x=").count()), (4, 40));
    assert!(!["src=", "href=", "<script", "NaN"].iter().any(|word| report.contains(word)));
    assert_eq!(database.root().count("stockgate_sales WHERE id IS NOT NULL"), 0);
}

#[test]
fn what_cannot_run_is_left_out_with_its_reason() {
    let folder = tempfile::tempdir().unwrap();
    let said = compare(folder.path(), "sqlite://<b>.db", &["--report=r.html"]);
    assert!(said.text().contains("--gate lua was left out: it needs --redis"), "{said:?}");
    let report = fs::read_to_string(folder.path().join("r.html")).unwrap();
    assert!(report.contains("&lt;b>.db") && !report.contains("--guard"), "{report}");

    let said = compare(folder.path(), "sqlite://a.db", &["--redis", &Shape::Single.shared().url()]);
    let left_out: Vec<_> = said.text().lines().filter(|line| line.contains("left out")).collect();
    assert!(left_out.len() == 2 && left_out[0].contains("append-only"), "{left_out:?}");
}

#[test]
fn a_comparison_that_cannot_work_names_the_cause_and_writes_no_report() {
    let (folder, mut shop) = (tempfile::tempdir().unwrap(), Server::start());
    shop.sale(&stock(1));
    shop.kill();
    let in_use = format!("sqlite://{}", shop.path("stockgate.db").display());
    symlink("log", shop.path("link")).unwrap();
    let link = format!("--report={}", shop.path("link").display());
    for (database, flag, cause) in [
        (&*in_use, "--nodes=1", "the database has the sale `drop`"),
        ("sqlite://a.db", "--nodes=2", "SQLite serves one node"),
        ("sqlite://a.db", "--report=missing/r.html", "cannot write missing/r.html"),
        ("sqlite://a.db", &link, "it is not a plain file"),
        ("sqlite://a.db", "--redis=hunter2", "--redis "),
        ("sqlite://missing/a.db", "--nodes=1", "its folder does not exist"),
        ("postgres://shop:hunter2@db/shop", "--nodes=1", "--database must be"),
    ] {
        let said = compare(folder.path(), database, &[flag]);
        said.refused(cause);
        assert!(!said.err.contains("hunter2") && fs::read_dir(&folder).unwrap().count() == 0);
    }
}

#[test]
fn a_shops_own_variable_names_no_database_to_compare_on() {
    let folder = tempfile::tempdir().unwrap();
    let cli = Cli::in_folder(folder.path(), &["bench", "compare"]);
    cli.env("STOCKGATE_DATABASE", "sqlite://shop.db").run().refused("--database");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn an_interrupted_comparison_removes_its_sales_and_writes_no_report() {
    let (folder, database) = (tempfile::tempdir().unwrap(), Mysql::default());
    let (_makes_the_tables, mut shop) = (database.node_with(""), database.root());
    let flags = ["bench", "compare", "--connections=5", "--database", &database.url()];
    Cli::in_folder(folder.path(), &flags)
        .interrupt_after(|| eventually(|| shop.count("stockgate_orders") > 0));
    assert_eq!(shop.count("stockgate_sales WHERE id IS NOT NULL"), 0);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}
