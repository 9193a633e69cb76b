//! `mysql://USER:PASSWORD@HOST:PORT/DATABASE?ssl-mode=MODE&ssl-ca=FILE`

use std::{fmt, time::Duration};

use mysql_async::{Opts, OptsBuilder, SslOpts};

use crate::plumbing::{ServerUrl, read_authority};

const DEFAULT_PORT: u16 = 3306;
/// Ends a wait that has no timeout if the host is gone: a migration, or the driver draining a dropped connection.
const KEEPALIVE: Duration = Duration::from_secs(30);

/// An address is displayed without its password.
#[derive(Clone)]
pub struct Address(pub(super) Opts);

impl Address {
    /// The error never repeats the URL.
    pub fn parse(text: &str) -> Result<Self, String> {
        let url = ServerUrl::parse(text).filter(|url| url.user.is_some()).ok_or_else(|| {
            format!("must be mysql://USER:PASSWORD@HOST:PORT/DATABASE, {}", ServerUrl::ESCAPES)
        })?;
        if url.path.is_empty() {
            return Err("must end in the database's name, as in mysql://…@HOST:PORT/shop".into());
        }
        let opts = OptsBuilder::default()
            .ip_or_hostname(url.host)
            .tcp_port(url.port.unwrap_or(DEFAULT_PORT))
            .user(url.user)
            .pass(url.password)
            .db_name(Some(url.path))
            .ssl_opts(tls(url.options)?)
            .prefer_socket(false)
            .client_found_rows(true)
            .tcp_keepalive(Some(KEEPALIVE));
        Ok(Self(opts.into()))
    }
}

/// The options have the names and meanings that they have in the `mysql` client.
fn tls(options: Vec<(String, String)>) -> Result<Option<SslOpts>, String> {
    let (mut mode, mut authority) = (None, None);
    for (option, value) in options {
        let earlier = match &*option {
            "ssl-mode" => mode.replace(value.to_ascii_uppercase()),
            "ssl-ca" => authority.replace(value),
            _ => return Err("takes no ?options but ssl-mode and ssl-ca".into()),
        };
        if earlier.is_some() {
            return Err(format!("has {option} twice"));
        }
    }
    let checked = SslOpts::default();
    match (mode.as_deref(), authority) {
        (None | Some("DISABLED"), None) => Ok(None),
        (Some("REQUIRED"), None) => Ok(Some(checked.with_danger_accept_invalid_certs(true))),
        (Some("VERIFY_IDENTITY"), None) => Ok(Some(checked)),
        (None | Some("VERIFY_IDENTITY"), Some(file)) => {
            let pem = read_authority(&file)?;
            Ok(Some(checked.with_root_certs(vec![pem.into()]).with_disable_built_in_roots(true)))
        }
        (Some("DISABLED" | "REQUIRED"), Some(_)) => {
            Err("has an ssl-ca, which only ssl-mode=VERIFY_IDENTITY checks".into())
        }
        _ => Err("must have an ssl-mode of VERIFY_IDENTITY, REQUIRED or DISABLED".into()),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (user, database) = (self.0.user(), self.0.db_name());
        let server = ServerUrl::host_and_port(self.0.ip_or_hostname(), self.0.tcp_port());
        let (user, database) = (user.unwrap_or_default(), database.unwrap_or_default());
        write!(f, "mysql://{user}@{server}/{database}")
    }
}
