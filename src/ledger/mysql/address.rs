//! `mysql://USER:PASSWORD@HOST:PORT/DATABASE?ssl-mode=MODE&ssl-ca=FILE`

use std::{fmt, fs, io, time::Duration};

use mysql_async::{Opts, OptsBuilder, SslOpts};
use percent_encoding::percent_decode_str;
use url::{Host, Url};

const DEFAULT_PORT: u16 = 3306;
/// The driver drains a dropped connection with no timeout. This ends that if the host is gone.
const KEEPALIVE: Duration = Duration::from_secs(30);

const FORM: &str = "must be mysql://USER:PASSWORD@HOST:PORT/DATABASE, with any @ : / ? # % in \
    the password written as %40 %3A %2F %3F %23 %25";

/// Displays without the password.
#[derive(Clone)]
pub struct Address(pub(super) Opts);

impl Address {
    /// The error never repeats the URL.
    pub fn parse(text: &str) -> Result<Self, String> {
        let url = Url::parse(text).map_err(|_| FORM)?;
        let (user, database) = (url.username(), url.path().trim_matches('/'));
        // Else a part of the password could be taken for the host or the database, and be logged.
        let login_is_whole = !url[url::Position::AfterPort..].contains(['@', '#']);
        if !login_is_whole || user.is_empty() || database.contains(['/', ';', '&', '=']) {
            return Err(FORM.into());
        }
        if database.is_empty() {
            return Err("must end in the database's name, as in mysql://…@HOST:PORT/shop".into());
        }
        let host = match url.host().ok_or(FORM)? {
            Host::Ipv6(address) => address.to_string(),
            host => host.to_string(),
        };
        let decode = |part| percent_decode_str(part).decode_utf8().map_err(|_| FORM);
        let opts = OptsBuilder::default()
            .ip_or_hostname(host)
            .tcp_port(url.port().unwrap_or(DEFAULT_PORT))
            .user(Some(decode(user)?))
            .pass(url.password().map(decode).transpose()?)
            .db_name(Some(decode(database)?))
            .ssl_opts(tls(&url)?)
            .prefer_socket(false)
            .client_found_rows(true)
            .tcp_keepalive(Some(KEEPALIVE));
        Ok(Self(opts.into()))
    }
}

/// The options have the names and meanings that they have in the `mysql` client.
fn tls(url: &Url) -> Result<Option<SslOpts>, String> {
    let (mut mode, mut authority) = (None, None);
    for (option, value) in url.query_pairs() {
        let earlier = match &*option {
            "ssl-mode" => mode.replace(value.to_ascii_uppercase()),
            "ssl-ca" => authority.replace(value.into_owned()),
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
            let pem = read_certificates(&file)
                .map_err(|cause| format!("has an ssl-ca, {file}, that cannot be read: {cause}"))?;
            Ok(Some(checked.with_root_certs(vec![pem.into()]).with_disable_built_in_roots(true)))
        }
        (Some("DISABLED" | "REQUIRED"), Some(_)) => {
            Err("has an ssl-ca, which only ssl-mode=VERIFY_IDENTITY checks".into())
        }
        _ => Err("must have an ssl-mode of VERIFY_IDENTITY, REQUIRED or DISABLED".into()),
    }
}

fn read_certificates(file: &str) -> io::Result<Vec<u8>> {
    let bytes = fs::read(file)?;
    let (pem, ..) = encoding_rs::UTF_8.decode(&bytes);
    if !pem.contains("-----BEGIN CERTIFICATE-----") {
        return Err(io::Error::other("it has no certificate in PEM form"));
    }
    Ok(pem.into_owned().into())
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (user, database) = (self.0.user(), self.0.db_name());
        let (host, port) = (self.0.ip_or_hostname(), self.0.tcp_port());
        let (open, close) = if host.contains(':') { ("[", "]") } else { ("", "") };
        let (user, database) = (user.unwrap_or_default(), database.unwrap_or_default());
        write!(f, "mysql://{user}@{open}{host}{close}:{port}/{database}")
    }
}
