//! The setup of our HTTP clients. They carry secrets, so they follow no redirect and use no proxy.

use std::{sync::Arc, time::Duration};

use reqwest::{Client, ClientBuilder, redirect};
use rustls::ClientConfig;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio_rustls::TlsConnector;
use url::Url;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

pub fn http_client_for(url: &Url) -> ClientBuilder {
    install_cryptography();
    let client = Client::builder()
        .user_agent(concat!("stockgate/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .no_proxy()
        .connect_timeout(CONNECT_TIMEOUT);
    // Plain HTTP must work on a system that has no certificates.
    if url.scheme() == "https" { client } else { client.tls_certs_only([]) }
}

/// Trusts the same certificates as [`http_client_for`].
pub fn tls_connector() -> Result<TlsConnector, rustls::Error> {
    install_cryptography();
    Ok(Arc::new(ClientConfig::with_platform_verifier()?).into())
}

fn install_cryptography() {
    #[expect(deprecated, reason = "the TLS of MySQL and Redis uses it too, and a process has one")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
}

/// Describes the error without its URL, which may hold a password.
pub fn cause_of(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}
