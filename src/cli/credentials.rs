//! Where the keys come from. They are never flags, which other users can read, and never printed.

use std::{
    env, fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use standardwebhooks::Webhook;
use uuid::Uuid;

use crate::ledger::sqlite::beside;

pub(super) const ADMIN_KEY: &str = "STOCKGATE_ADMIN_KEY";
pub(super) const SHOP_KEY: &str = "STOCKGATE_SHOP_KEY";
pub(super) const TOKEN_SECRET: &str = "STOCKGATE_TOKEN_SECRET";
const WEBHOOK_SECRET: &str = "STOCKGATE_WEBHOOK_SECRET";

/// Every buyer holds a token, and can guess at its secret offline.
const MIN_TOKEN_SECRET_CHARS: usize = 32;
/// The 24 bytes that Standard Webhooks asks for, in base64.
const MIN_WEBHOOK_SECRET_CHARS: usize = 32;

pub(super) const HELP: &str = "\
Keys and secrets, from the environment alone:
  STOCKGATE_ADMIN_KEY       May do everything. If unset on SQLite, one is made beside the database
  STOCKGATE_SHOP_KEY        May read sales, events and metrics, and place, read, confirm and cancel orders
  STOCKGATE_TOKEN_SECRET    The shop signs buyer tokens with it. If unset, none is taken
  STOCKGATE_WEBHOOK_SECRET  Signs webhooks: whsec_, then 24 or more random bytes in base64";

pub(super) fn from_environment(variable: &str) -> Result<Option<String>> {
    let key = env::var_os(variable);
    key.map(|key| checked(&key.to_string_lossy(), variable)).transpose()
}

pub(super) fn token_secret() -> Result<Option<String>> {
    let secret = from_environment(TOKEN_SECRET)?;
    ensure!(
        secret.as_ref().is_none_or(|secret| secret.len() >= MIN_TOKEN_SECRET_CHARS),
        "{TOKEN_SECRET} must have {MIN_TOKEN_SECRET_CHARS} characters or more; make one with: openssl rand -hex 32"
    );
    Ok(secret)
}

pub(super) fn webhook_signer() -> Result<Webhook> {
    let secret = from_environment(WEBHOOK_SECRET)?;
    let base64 = secret.as_deref().and_then(|secret| secret.strip_prefix("whsec_"));
    let base64 = base64.filter(|base64| base64.len() >= MIN_WEBHOOK_SECRET_CHARS);
    base64.and_then(|base64| Webhook::new(base64).ok()).with_context(|| {
        format!(
            "--webhook-url needs {WEBHOOK_SECRET}: whsec_, then 24 or more bytes in base64; \
             make one with: echo whsec_$(openssl rand -base64 32)"
        )
    })
}

pub(super) fn admin_key_path(database: &Path) -> PathBuf {
    beside(database, "-admin-key")
}

/// Returns `None` if there is no such file.
pub(super) fn from_file(path: &Path) -> Result<Option<String>> {
    let name = path.display().to_string();
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => checked(&text.with_context(|| format!("cannot read {name}"))?, &name).map(Some),
    }
}

/// Reads the key file, or makes one that only its owner can read.
pub(super) fn read_or_create_file(path: &Path) -> Result<String> {
    let make = || {
        make_file(path).with_context(|| format!("cannot keep an admin key in {}", path.display()))
    };
    from_file(path)?.map_or_else(make, Ok)
}

pub(super) fn new_key() -> String {
    format!("sg_{}", Uuid::new_v4().simple())
}

/// Writes under another name first, so that a crash cannot leave half a key.
fn make_file(path: &Path) -> Result<String> {
    let key = new_key();
    let mut file = tempfile::NamedTempFile::new_in(path.parent().context("it has no folder")?)?;
    writeln!(file, "{key}")?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    Ok(key)
}

fn checked(text: &str, source: &str) -> Result<String> {
    let key = text.trim();
    ensure!(!key.is_empty(), "{source} is empty; put a long random key in it, or remove it");
    if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        bail!("{source} must be printable ASCII with no spaces, to travel in a header");
    }
    Ok(key.into())
}
