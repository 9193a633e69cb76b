//! Opening a connection to one host: TLS, and the login.

use std::{
    io,
    sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
};

use mysql_async::{Conn, DriverError, Error, IoError, OptsBuilder, Result, SslOpts};

use super::{
    address::Host,
    errors::{ACCESS_DENIED, TLS_IS_REQUIRED},
    login_thread::{Login, log_in},
    tls::Tls,
};
use crate::plumbing::certificate_advice;

/// One PARSEC login in 256 panics by chance. More in a row than this are no chance.
const MAX_PANICS_IN_A_ROW: u32 = 4;
/// Few, since a server may lock an account after wrong passwords.
const MAX_RETRIES_AFTER_DENIAL: u32 = 2;

pub(super) struct Dialer {
    pub host: Host,
    /// Whether the server has shown that it has no TLS that works. It is not asked on each
    /// connection, since a server blocks a client that breaks off many handshakes.
    lacks_tls: AtomicBool,
    panics_in_a_row: AtomicU32,
}

impl Dialer {
    pub fn new(host: Host) -> Self {
        Self { host, lacks_tls: false.into(), panics_in_a_row: 0.into() }
    }

    /// The caller sets the time limit.
    pub async fn dial(&self) -> Result<Conn> {
        match &self.host.tls {
            Tls::Disabled => self.log_in(None).await,
            Tls::Preferred(tls) => self.prefer_tls(tls).await,
            Tls::Required(tls) => self.log_in(Some(tls)).await,
        }
    }

    async fn prefer_tls(&self, tls: &SslOpts) -> Result<Conn> {
        if self.lacks_tls.load(Relaxed) {
            match self.log_in(None).await {
                Err(error) if may_want_tls(&error) => self.lacks_tls.store(false, Relaxed),
                plain => return plain,
            }
        }
        let tls_error = match self.log_in(Some(tls)).await {
            Err(Error::Driver(DriverError::NoClientSslFlagFromServer)) => {
                self.lacks_tls.store(true, Relaxed);
                return self.log_in(None).await;
            }
            Err(Error::Io(IoError::Io(error))) if is_failed_handshake(&error) => error,
            encrypted => return encrypted,
        };
        let conn = match self.log_in(None).await {
            // The operator has to mend the server's TLS, so that is the error to show.
            Err(error) if may_want_tls(&error) => return Err(tls_error.into()),
            plain => plain?,
        };
        // A server that only hung up may have been restarting, so it is asked again next time.
        let will_fail_again = tls_error.kind() == io::ErrorKind::InvalidData;
        if !self.lacks_tls.fetch_or(will_fail_again, Relaxed) {
            let (host, advice) = (&self.host, certificate_advice(&tls_error.to_string()));
            tracing::warn!(
                "the connection to {host} is not encrypted, since its TLS failed: {tls_error}{advice}"
            );
        }
        Ok(conn)
    }

    /// The driver drops a zero byte from the end of the server's challenge, so one login in 256 fails
    /// for no lasting cause: with ed25519 it is denied, and with PARSEC it panics.
    async fn log_in(&self, tls: Option<&SslOpts>) -> Result<Conn> {
        let opts = OptsBuilder::from_opts(self.host.opts.clone()).ssl_opts(tls.cloned());
        let mut retries_after_denial = 0;
        while self.panics_in_a_row.load(Relaxed) < MAX_PANICS_IN_A_ROW {
            match log_in(opts.clone().into()).await {
                Login::Panicked => _ = self.panics_in_a_row.fetch_add(1, Relaxed),
                Login::Ended(Err(Error::Server(error)))
                    if error.code == ACCESS_DENIED
                        && retries_after_denial < MAX_RETRIES_AFTER_DENIAL =>
                {
                    retries_after_denial += 1;
                }
                Login::Ended(ended) => {
                    if ended.is_ok() {
                        self.panics_in_a_row.store(0, Relaxed);
                    }
                    return ended;
                }
            }
        }
        let cause = "the login cannot answer the user's authentication plugin; PARSEC needs a \
            password in the URL. Mend the URL or the user, and start the node again";
        Err(Error::Other(cause.into()))
    }
}

fn may_want_tls(error: &Error) -> bool {
    matches!(error, Error::Server(error) if matches!(error.code, ACCESS_DENIED | TLS_IS_REQUIRED))
}

/// rustls reports its own errors as invalid data. A server whose TLS is too old may just hang up.
fn is_failed_handshake(error: &io::Error) -> bool {
    use io::ErrorKind::{ConnectionReset, InvalidData, UnexpectedEof};
    matches!(error.kind(), InvalidData | UnexpectedEof | ConnectionReset)
}
