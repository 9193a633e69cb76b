//! `mysql://USER:PASSWORD@HOST:PORT,HOST:PORT/DATABASE?ssl-mode=MODE&ssl-ca=FILE&socket=PATH`

use std::{fmt, net::IpAddr, time::Duration};

use mysql_async::{Opts, OptsBuilder};

use super::tls::Tls;
use crate::plumbing::ServerUrl;

const DEFAULT_PORT: u16 = 3306;
/// Ends a wait that has no timeout if the host is gone: a migration, or the driver draining a dropped connection.
const KEEPALIVE: Duration = Duration::from_secs(30);

/// An address is displayed without its password.
#[derive(Clone)]
pub struct Address {
    /// In the URL's order. There is at least one.
    pub(super) hosts: Vec<Host>,
}

#[derive(Clone)]
pub(super) struct Host {
    /// Everything but TLS.
    pub opts: Opts,
    pub tls: Tls,
}

#[derive(Default)]
struct Options {
    ssl_mode: Option<String>,
    ssl_ca: Option<String>,
    socket: Option<String>,
}

impl Address {
    /// The error never repeats the URL.
    pub fn parse(text: &str) -> Result<Self, String> {
        // A URL with a socket may leave out the host.
        let has_socket = text.contains("socket=");
        let text = if has_socket { text.replacen("@/", "@localhost/", 1) } else { text.into() };
        let urls = ServerUrl::parse_each_host(&text).filter(|urls| urls[0].user.is_some());
        let urls = urls.ok_or_else(|| {
            format!("must be mysql://USER:PASSWORD@HOST:PORT/DATABASE, {}", ServerUrl::ESCAPES)
        })?;
        if urls[0].path.is_empty() {
            return Err("must end in the database's name, as in mysql://…@HOST:PORT/shop".into());
        }
        let options = Options::parse(&urls[0].options)?;
        if options.socket.is_some() && (urls.len() > 1 || !is_loopback(&urls[0].host)) {
            return Err("has a socket, so its host must be localhost".into());
        }
        let mut hosts: Vec<Host> = Vec::new();
        for url in urls {
            let host = Host::new(url, &options)?;
            if hosts.iter().any(|earlier| earlier.has_same_address(&host.opts)) {
                return Err("has the same host twice".into());
            }
            hosts.push(host);
        }
        Ok(Self { hosts })
    }
}

impl Options {
    fn parse(pairs: &[(String, String)]) -> Result<Self, String> {
        let mut options = Self::default();
        for (name, value) in pairs {
            let option = match name.as_str() {
                "ssl-mode" => &mut options.ssl_mode,
                "ssl-ca" => &mut options.ssl_ca,
                // PDO, Doctrine and Laravel use the second name.
                "socket" | "unix_socket" => &mut options.socket,
                _ => return Err("takes no ?options but ssl-mode, ssl-ca and socket".into()),
            };
            if option.replace(value.clone()).is_some() {
                return Err(format!("has {name} twice"));
            }
        }
        // The path is displayed, and what follows a mistyped `&` may be a password.
        let is_path = |path: &String| path.starts_with('/') && !path.contains(['?', ';', '=']);
        if !options.socket.as_ref().is_none_or(is_path) {
            return Err(
                "must have a full path as its socket, such as /run/mysqld/mysqld.sock".into()
            );
        }
        Ok(options)
    }
}

impl Host {
    fn new(url: ServerUrl, options: &Options) -> Result<Self, String> {
        let (mode, authority) = (options.ssl_mode.as_deref(), options.ssl_ca.as_deref());
        let tls = match Tls::parse(mode, authority, &url.host)? {
            Tls::Required(_) if options.socket.is_some() => {
                return Err(
                    "has a socket, which cannot use TLS; leave out ssl-mode and ssl-ca".into()
                );
            }
            _ if options.socket.is_some() => Tls::Disabled,
            tls => tls,
        };
        let opts = OptsBuilder::default()
            .ip_or_hostname(url.host)
            .tcp_port(url.port.unwrap_or(DEFAULT_PORT))
            .socket(options.socket.clone())
            .user(url.user)
            .pass(url.password)
            .db_name(Some(url.path))
            .prefer_socket(false)
            // A server's own limit would cut even the SHOW by which a node first checks it.
            .init(vec![format!("SET SESSION sql_select_limit = {}", i64::MAX)])
            .client_found_rows(true)
            .tcp_keepalive(Some(KEEPALIVE));
        Ok(Self { opts: opts.into(), tls })
    }

    pub fn has_same_address(&self, other: &Opts) -> bool {
        self.opts.tcp_port() == other.tcp_port()
            && self.opts.ip_or_hostname() == other.ip_or_hostname()
    }
}

pub(super) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&ServerUrl::host_and_port(self.opts.ip_or_hostname(), self.opts.tcp_port()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let opts = &self.hosts[0].opts;
        let (user, database) =
            (opts.user().unwrap_or_default(), opts.db_name().unwrap_or_default());
        if let Some(socket) = opts.socket() {
            return write!(f, "mysql://{user}@localhost/{database}?socket={socket}");
        }
        let hosts: Vec<_> = self.hosts.iter().map(Host::to_string).collect();
        write!(f, "mysql://{user}@{}/{database}", hosts.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hosts_on_other_machines_prefer_tls_by_default() {
        let url = "mysql://shop:a,b@db1,10.0.0.2:3307,[fd00::3],LOCALHOST,127.0.0.2,[::1]:9/shop";
        let address = Address::parse(url).unwrap();
        assert_eq!(
            address.to_string(),
            "mysql://shop@db1:3306,10.0.0.2:3307,[fd00::3]:3306,LOCALHOST:3306,127.0.0.2:3306,[::1]:9/shop"
        );
        let prefers_tls = address.hosts.iter().map(|host| matches!(host.tls, Tls::Preferred(_)));
        assert!(prefers_tls.eq([true, true, true, false, false, false]));
        assert!(address.hosts.iter().all(|host| host.opts.pass() == Some("a,b")));
    }
}
