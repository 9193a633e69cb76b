//! A URL's `ssl-mode` and `ssl-ca`. They have the names and meanings that they have in the `mysql` client.

use mysql_async::SslOpts;
use rustls::pki_types::ServerName;

use super::address::is_loopback;
use crate::plumbing::read_authority;

/// The driver skips the check of the name only if the error's text has this word. The text that
/// rustls gives has lost the word, but it quotes the name that was expected. So `VERIFY_CA` expects
/// this name. rustls checks the name last, after the chain.
const NAME_THAT_THE_DRIVER_EXCUSES: &str = "NotValidForName";

#[derive(Clone)]
pub(super) enum Tls {
    Disabled,
    /// A connection is plain if the server has no TLS that works.
    Preferred(SslOpts),
    Required(SslOpts),
}

impl Tls {
    pub fn parse(mode: Option<&str>, authority: Option<&str>, host: &str) -> Result<Self, String> {
        // rustls refuses some names that resolve, such as `db.1`, even if it is not to check them.
        let stand_in = ServerName::try_from(host).is_err().then_some("unnamed");
        let any_certificate = || {
            SslOpts::default()
                .with_danger_accept_invalid_certs(true)
                .with_danger_tls_hostname_override(stand_in)
        };
        let signed_by = |file| -> Result<_, String> {
            let roots = vec![read_authority(file)?.into()];
            Ok(SslOpts::default().with_root_certs(roots).with_disable_built_in_roots(true))
        };
        Ok(match (mode.map(str::to_ascii_uppercase).as_deref(), authority) {
            (None, None) if is_loopback(host) => Self::Disabled,
            (Some("DISABLED"), None) => Self::Disabled,
            (None | Some("PREFERRED"), None) => Self::Preferred(any_certificate()),
            (Some("REQUIRED"), None) => Self::Required(any_certificate()),
            (Some("VERIFY_CA"), Some(file)) => Self::Required(
                signed_by(file)?
                    .with_danger_skip_domain_validation(true)
                    .with_danger_tls_hostname_override(Some(NAME_THAT_THE_DRIVER_EXCUSES)),
            ),
            (Some("VERIFY_IDENTITY"), None) => Self::Required(SslOpts::default()),
            (None | Some("VERIFY_IDENTITY"), Some(file)) => Self::Required(signed_by(file)?),
            // Anyone can get a certificate for some name from a public authority.
            (Some("VERIFY_CA"), None) => {
                return Err("has ssl-mode=VERIFY_CA, which needs ssl-ca=FILE".into());
            }
            (Some("DISABLED" | "PREFERRED" | "REQUIRED"), Some(_)) => {
                return Err("has an ssl-ca, which only VERIFY_CA and VERIFY_IDENTITY check".into());
            }
            _ => {
                return Err("must have an ssl-mode of VERIFY_IDENTITY, VERIFY_CA, REQUIRED, \
                    PREFERRED or DISABLED"
                    .into());
            }
        })
    }
}
