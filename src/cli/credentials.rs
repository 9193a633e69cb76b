//! Where the keys come from. They are never flags, which other users can read, and never printed.

use std::{
    env, fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use uuid::Uuid;

use crate::ledger::sqlite::beside;

pub(super) const ADMIN_KEY: &str = "STOCKGATE_ADMIN_KEY";
pub(super) const SHOP_KEY: &str = "STOCKGATE_SHOP_KEY";

pub(super) const HELP: &str = "\
Keys, from the environment alone:
  STOCKGATE_ADMIN_KEY  May do everything. If unset on SQLite, one is made beside the database
  STOCKGATE_SHOP_KEY   May read sales and events, and place, read, confirm and cancel orders";

pub(super) fn from_environment(variable: &str) -> Result<Option<String>> {
    let key = env::var_os(variable);
    key.map(|key| checked(&key.to_string_lossy(), variable)).transpose()
}

pub(super) fn admin_key_path(database: &Path) -> PathBuf {
    beside(database, "-admin-key")
}

/// Reads the key file, or makes one that only its owner can read.
pub(super) fn from_file(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            make_file(path).with_context(|| format!("cannot keep an admin key in {name}"))
        }
        text => checked(&text.with_context(|| format!("cannot read {name}"))?, &name),
    }
}

pub(super) fn new_key() -> String {
    format!("sg_{}", Uuid::new_v4().simple())
}

/// Written under another name first, so that a crash leaves no half of a key.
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
