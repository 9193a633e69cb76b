//! The parts of a URL that names a server.

use std::{fs, io};

use percent_encoding::percent_decode_str;
use url::{Host, Position, Url};

pub struct ServerUrl {
    pub user: Option<String>,
    pub password: Option<String>,
    /// An IPv6 address has no brackets.
    pub host: String,
    pub port: Option<u16>,
    /// The path has no leading or trailing slash.
    pub path: String,
    pub options: Vec<(String, String)>,
}

impl ServerUrl {
    /// Advice for an error message that shows the form of a URL.
    pub const ESCAPES: &str =
        "with any @ : / ? # % in the password written as %40 %3A %2F %3F %23 %25";

    pub fn parse(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok()?;
        let path = url.path().trim_matches('/');
        // Without this check, a part of the password could be taken for the host or the path, and
        // be logged.
        if url[Position::AfterPort..].contains(['@', '#']) || path.contains(['/', ';', '&', '=']) {
            return None;
        }
        let decode = |part| percent_decode_str(part).decode_utf8().ok().map(String::from);
        let if_given = |part: String| Some(part).filter(|part| !part.is_empty());
        Some(Self {
            user: if_given(decode(url.username())?),
            password: if_given(decode(url.password().unwrap_or_default())?),
            host: match url.host()? {
                Host::Ipv6(address) => address.to_string(),
                host => host.to_string(),
            },
            port: url.port(),
            path: decode(path)?,
            options: url.query_pairs().into_owned().collect(),
        })
    }

    /// Splits a URL that lists its hosts with commas into one URL for each host.
    pub fn parse_each_host(text: &str) -> Option<Vec<Self>> {
        let hosts_start = text.rfind('@').or(text.find("://").map(|at| at + 2))? + 1;
        let (head, rest) = text.split_at(hosts_start);
        let (hosts, tail) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        hosts.split(',').map(|host| Self::parse(&format!("{head}{host}{tail}"))).collect()
    }

    /// Formats a host and a port as they are written in a URL.
    pub fn host_and_port(host: &str, port: u16) -> String {
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }
}

/// Reads the certificates that a URL's `ssl-ca` names. The error's text is worded to follow the
/// name of the flag that gave the URL.
pub fn read_authority(file: &str) -> Result<Vec<u8>, String> {
    let read = || {
        let bytes = fs::read(file)?;
        let (pem, ..) = encoding_rs::UTF_8.decode(&bytes);
        if !pem.contains("-----BEGIN CERTIFICATE-----") {
            return Err(io::Error::other("it has no certificate in PEM form"));
        }
        Ok(pem.into_owned().into())
    };
    // What follows a mistyped `&` may be a password.
    let shown = file.split(['?', ';']).next().unwrap_or_default();
    read().map_err(|cause| format!("has an ssl-ca, {shown}, that cannot be read: {cause}"))
}

/// Advice to append to an error about the server's certificate. Empty for any other error.
pub fn certificate_advice(error: &str) -> &'static str {
    if error.contains("UnknownIssuer") {
        "; give the authority that signed it as ?ssl-ca=FILE"
    } else if error.contains("CaUsedAsEndEntity") {
        "; it is marked as an authority's, so give the server a certificate with CA:FALSE"
    } else if error.contains("UnsupportedCertVersion") {
        "; it is an X.509 version 1 certificate, so give the server one of version 3: \
         sign it again with a subjectAltName extension"
    } else {
        ""
    }
}
