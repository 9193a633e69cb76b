//! Reads `--redis`, which has one of these forms:
//!
//! ```text
//! redis[s]://USER:PASSWORD@HOST:PORT/DATABASE?ssl-ca=FILE
//! redis[s]+cluster://USER:PASSWORD@HOST:PORT,HOST:PORT
//! redis[s]+sentinel://USER:PASSWORD@HOST:PORT,HOST:PORT/MASTER_NAME/DATABASE?sentinel-password=PASSWORD
//! redis://USER:PASSWORD@/PATH/DATABASE, unix:///PATH?database=DATABASE, or /PATH
//! ```
//!
//! An error never repeats a part of the URL, since a mistyped password can end up in any part.

use percent_encoding::percent_decode_str;

use super::address::{Address, CALL_TIMEOUT, Host, Login, Topology};
use crate::plumbing::{ServerUrl, read_authority};

const DEFAULT_PORT: u16 = 6379;
const DEFAULT_SENTINEL_PORT: u16 = 26_379;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Single,
    Cluster,
    Sentinel,
    Socket,
}

/// Each beginning of a URL, with its form and whether it has TLS.
const SCHEMES: [(&str, Form, bool); 9] = [
    ("redis://", Form::Single, false),
    ("rediss://", Form::Single, true),
    ("redis+cluster://", Form::Cluster, false),
    ("rediss+cluster://", Form::Cluster, true),
    ("redis+sentinel://", Form::Sentinel, false),
    ("rediss+sentinel://", Form::Sentinel, true),
    ("redis+unix://", Form::Socket, false),
    ("unix://", Form::Socket, false),
    ("unix:", Form::Socket, false),
];

impl Address {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut url = Url::split(text.trim())?;
        let (topology, hosts, database) = match url.form {
            Form::Single if url.hosts.contains(',') => {
                return Err("names several hosts, which only redis+cluster:// and \
                    redis+sentinel:// take"
                    .into());
            }
            Form::Single => (Topology::Single, url.hosts(DEFAULT_PORT)?, database(&url.path)?),
            Form::Cluster if database(&url.path)? > 0 => {
                return Err("names a database, and a Cluster has only 0".into());
            }
            Form::Cluster => (Topology::Cluster, url.hosts(DEFAULT_PORT)?, 0),
            Form::Sentinel => url.sentinels()?,
            Form::Socket => url.socket()?,
        };
        if url.login.user.is_some() && url.login.password.is_none() {
            return Err("needs a colon before its password, as in redis://:PASSWORD@HOST".into());
        }
        let authority = url.take_option(&["ssl-ca"]);
        if !url.options.is_empty() {
            return Err(url.form.known_options().into());
        }
        if authority.is_some() && !url.has_tls {
            return Err("has an ssl-ca, and so must begin with rediss".into());
        }
        Ok(Self {
            topology,
            has_tls: url.has_tls,
            hosts,
            login: url.login,
            database,
            authority: authority.as_deref().map(read_authority).transpose()?,
            holds_queue: false,
            call_timeout: CALL_TIMEOUT,
        })
    }
}

struct Url<'a> {
    form: Form,
    has_tls: bool,
    login: Login,
    hosts: &'a str,
    /// The path has no leading or trailing slash.
    path: String,
    /// The options that have not been taken yet.
    options: Vec<(&'a str, String)>,
}

impl<'a> Url<'a> {
    fn split(text: &'a str) -> Result<Self, String> {
        let scheme = SCHEMES.into_iter().find(|(scheme, ..)| text.starts_with(scheme));
        let (scheme, form, has_tls) =
            scheme.or(text.starts_with('/').then_some(("", Form::Socket, false))).ok_or(
                "must begin with redis://, rediss:// for TLS, redis+cluster://, \
                redis+sentinel://, or unix:// for a socket",
            )?;
        let rest = &text[scheme.len()..];
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        // Symfony writes a socket as a URL with no host.
        let is_socket = form == Form::Single && hosts.is_empty() && !path.is_empty();
        let form = if is_socket { Form::Socket } else { form };

        if text.contains('#') || path.contains([';', '&', '=']) {
            return Err(form.malformed());
        }
        let ServerUrl { user, password, .. } =
            ServerUrl::parse(&format!("redis://{login}@host")).ok_or_else(|| form.malformed())?;
        // A `+` stays as it is, unlike in a web form, because generated passwords often have one.
        let decode = |part| {
            percent_decode_str(part).decode_utf8().map(String::from).map_err(|_| form.malformed())
        };
        let options = query.split('&').filter(|option| !option.is_empty()).map(|option| {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            Ok((name, decode(value)?))
        });
        Ok(Self {
            form,
            has_tls,
            login: Login { user, password },
            hosts,
            options: options.collect::<Result<_, String>>()?,
            path: decode(path.trim_matches('/'))?,
        })
    }

    fn hosts(&self, default_port: u16) -> Result<Vec<Host>, String> {
        let hosts = self.hosts.split(',').map(|host| {
            let url = ServerUrl::parse(&format!("redis://{host}"))?;
            Some(Host::Tcp(url.host, url.port.unwrap_or(default_port)))
        });
        hosts.collect::<Option<_>>().ok_or_else(|| self.form.malformed())
    }

    fn sentinels(&mut self) -> Result<(Topology, Vec<Host>, u16), String> {
        let login = Login {
            user: self.take_option(&["sentinel-user"]),
            password: self.take_option(&["sentinel-password"]),
        };
        if login.user.is_some() && login.password.is_none() {
            return Err("has a sentinel-user, and so needs a sentinel-password".into());
        }
        let hosts = self.hosts(DEFAULT_SENTINEL_PORT)?;
        let (master_name, number) = self.path.split_once('/').unwrap_or((&self.path, ""));
        if master_name.is_empty() {
            return Err("needs the master's name after the Sentinels, as in \
                redis+sentinel://HOST:PORT,HOST:PORT/mymaster"
                .into());
        }
        Ok((
            Topology::Sentinel { master_name: master_name.into(), login },
            hosts,
            database(number)?,
        ))
    }

    /// The options have the names that phpredis, Predis and Symfony give them.
    fn socket(&mut self) -> Result<(Topology, Vec<Host>, u16), String> {
        if self.has_tls {
            return Err("names a socket, which has no TLS; begin it with unix://".into());
        }
        if let Some(password) = self.take_option(&["auth", "password"])
            && self.login.password.replace(password).is_some()
        {
            return Err("has two passwords; leave one out".into());
        }
        let option = self.take_option(&["database", "dbindex", "db"]);
        let (path, number) = match (&option, self.path.rsplit_once('/')) {
            (Some(number), _) => (&*self.path, &**number),
            (None, Some((path, last))) if last.parse::<u16>().is_ok() => (path, last),
            (None, _) => (&*self.path, ""),
        };
        if !self.hosts.is_empty() || path.is_empty() || path.parse::<u16>().is_ok() {
            return Err(self.form.malformed());
        }
        Ok((Topology::Single, vec![Host::Socket(format!("/{path}"))], database(number)?))
    }

    /// Removes the first option that has one of these names. An empty value counts as none.
    fn take_option(&mut self, names: &[&str]) -> Option<String> {
        let at = self.options.iter().position(|(name, _)| names.contains(name))?;
        Some(self.options.remove(at).1).filter(|value| !value.is_empty())
    }
}

fn database(number: &str) -> Result<u16, String> {
    let number = if number.is_empty() { Ok(0) } else { number.parse() };
    number.map_err(|_| "may end only in the number of a database, such as /0".into())
}

impl Form {
    fn malformed(self) -> String {
        let example = match self {
            Self::Single | Self::Cluster => "redis://:PASSWORD@HOST:PORT/NUMBER",
            Self::Sentinel => "redis+sentinel://:PASSWORD@HOST:PORT,HOST:PORT/MASTER_NAME",
            Self::Socket => "unix:///WHOLE/PATH or unix://:PASSWORD@/WHOLE/PATH",
        };
        format!("must be {example}, {}", ServerUrl::ESCAPES)
    }

    fn known_options(self) -> &'static str {
        match self {
            Self::Single | Self::Cluster => {
                "takes no ?options but one ssl-ca; a password goes in redis://:PASSWORD@HOST"
            }
            Self::Sentinel => {
                "takes no ?options but one each of ssl-ca, sentinel-user and sentinel-password; \
                write any & in a password as %26"
            }
            Self::Socket => {
                "takes no ?options but one database and one password; write any & in a password \
                as %26"
            }
        }
    }
}
