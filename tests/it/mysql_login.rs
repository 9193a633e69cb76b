//! The ways to reach and log in to MySQL: a socket, TLS and the authentication plugins.

use std::env;

use stockgate::ledger::server::Guard;

use crate::{
    mysql_start::{assert_refused, assert_sells},
    support::{
        crowd,
        daemon::{Daemon, SHARED},
        mysql::{Mysql, PASSWORD},
        sql::wait_for,
        tls::Certificates,
    },
};

/// For what only MariaDB has, even when the other tests run on MySQL.
fn mariadb(options: &[&str]) -> Daemon {
    Daemon::start_as(None, &[], options)
}

fn start_with_certificate(certificate: &str, key: &str) -> Daemon {
    Daemon::start(&[&format!("--ssl-cert={certificate}"), &format!("--ssl-key={key}")])
}

fn require_tls(database: &Mysql) {
    database.root().run(&format!("ALTER USER {} REQUIRE SSL", database.name));
}

/// The system reads this name as 127.0.0.1, and a node takes it for another machine's.
fn as_if_remote(url: &str) -> String {
    url.replace("127.0.0.1", "127.1")
}

#[test]
fn a_node_connects_through_a_unix_socket() {
    let (name, socket) = (Mysql::default().name, &SHARED.root().run("SELECT @@socket")[0]);
    // MariaDB's installer may make a nameless user for localhost, which would match first.
    SHARED.root().run(&format!("RENAME USER {name} TO {name}@localhost"));
    for rest in [
        format!("localhost/{name}?socket={socket}"),
        format!("127.0.0.1:1/{name}?unix_socket={}", socket.replace('/', "%2F")),
        format!("/{name}?unix_socket={socket}&ssl-mode=PREFERRED"),
    ] {
        let node = assert_sells(&format!("mysql://{name}:{PASSWORD}@{rest}"), "");
        assert!(node.banner.contains(&format!("{name}?socket={socket}")));
    }
    assert_refused(
        &format!("mysql://{name}:{PASSWORD}@localhost/{name}?socket={socket}x"),
        &format!("socket={socket}x: No such file"),
    );
}

#[test]
fn tls_is_used_on_request_and_checks_the_server() {
    let (ours, others) = (Certificates::default(), Certificates::default());
    let daemon = start_with_certificate(&ours.certificate, &ours.key);
    let database = Mysql::on(&daemon);
    require_tls(&database);
    let (url, ca) = (database.url(), &ours.authority);

    assert_sells(&format!("{url}?ssl-ca={ca}"), "");
    assert_sells(&format!("{url}?ssl-ca={}", ours.authority_from_notepad()), "");
    assert_sells(&format!("{url}?ssl-mode=required"), "");
    assert_sells(&format!("{url}?ssl-mode=PREFERRED"), "");
    assert_sells(&as_if_remote(&url), "");
    assert_refused(&format!("{}?ssl-mode=DISABLED", as_if_remote(&url)), "Access denied");
    assert_refused(&url, "whether the server requires TLS");
    assert_refused(&format!("{url}?ssl-ca={}", ours.key), "no certificate in PEM");
    assert_refused(&format!("{url}?ssl-mode=VERIFY_IDENTITY"), "UnknownIssuer; give the authority");
    assert_refused(&format!("{url}?ssl-ca={}", others.authority), "invalid peer certificate");
    assert_refused(
        &format!("{}?ssl-ca={ca}", url.replace("127.0.0.1", "localhost")),
        "not valid for name",
    );
}

#[test]
fn verify_ca_checks_the_authority_and_not_the_name() {
    for names in [&[][..], &["another.example".into()]] {
        let (ours, others) = (Certificates::for_names(names), Certificates::default());
        let daemon = start_with_certificate(&ours.certificate, &ours.key);
        let database = Mysql::on(&daemon);
        require_tls(&database);
        let url = |mode, ca| format!("{}?ssl-mode={mode}&ssl-ca={ca}", database.url());
        assert_sells(&url("VERIFY_CA", &ours.authority), "");
        assert_refused(&url("VERIFY_CA", &others.authority), "invalid peer certificate");
        assert_refused(&url("VERIFY_IDENTITY", &ours.authority), "use ssl-mode=VERIFY_CA");
    }
}

#[test]
fn a_server_with_no_tls_gets_plain_connections_unless_tls_is_required() {
    let daemon = mariadb(&["--skip-ssl"]);
    let url = as_if_remote(&Mysql::on(&daemon).url());
    assert!(!assert_sells(&url, "").log().contains("WARN"));
    assert_refused(&format!("{url}?ssl-mode=REQUIRED"), "the server offers no TLS");
}

#[test]
fn a_version_1_certificate_gets_advice_and_stops_no_node_by_default() {
    let certificates = Certificates::default();
    let daemon = start_with_certificate(&certificates.of_version_1(), &certificates.key);
    let database = Mysql::on(&daemon);
    let (url, advice) = (as_if_remote(&database.url()), "give the server one of version 3");
    let log = assert_sells(&url, "").log();
    assert!(log.matches("is not encrypted").count() == 1 && log.contains(advice), "{log}");
    assert_refused(&format!("{url}?ssl-mode=REQUIRED"), advice);
    require_tls(&database);
    assert_refused(&url, advice);
}

/// The driver fails one login in 256 with these plugins, so one login proves little.
fn assert_every_login_works(plugin: &str) -> (Daemon, Mysql) {
    let load = format!("--plugin-load-add=auth_{plugin}");
    let daemon = match env::var("TEST_PLUGIN_DIR") {
        Ok(folder) => mariadb(&[&load, &format!("--plugin-dir={folder}")]),
        Err(_) => mariadb(&[&load]),
    };
    let database = Mysql::on(&daemon);
    let name = &database.name;
    daemon
        .root()
        .run(&format!("ALTER USER {name} IDENTIFIED VIA {plugin} USING PASSWORD('hunter2@/:')"));
    assert_sells(&database.url(), "");
    assert_refused(&database.url().replace(PASSWORD, "hunter2"), "Access denied");
    crowd(600, |_| wait_for(database.ledger(Guard::default()).close()));
    (daemon, database)
}

#[test]
fn a_user_with_ed25519_logs_in() {
    let (_daemon, database) = assert_every_login_works("ed25519");
    assert_refused(&database.url().replace(PASSWORD, ""), "Access denied");
}

#[test]
#[ignore = "it needs MariaDB 11.6 or later: run scripts/test --parsec"]
fn a_user_with_parsec_logs_in() {
    let (_daemon, database) = assert_every_login_works("parsec");
    assert_refused(&database.url().replace(PASSWORD, ""), "PARSEC needs a password");
}

#[test]
fn a_user_with_an_unsupported_plugin_is_told_which_to_use() {
    let daemon = mariadb(&["--skip-secure-auth"]);
    let database = Mysql::on(&daemon);
    let name = &database.name;
    daemon.root().run(&format!(
        "ALTER USER {name} IDENTIFIED VIA mysql_old_password USING PASSWORD('hunter2@/:')"
    ));
    assert_refused(&database.url(), "give the user one of the plugins");
}
