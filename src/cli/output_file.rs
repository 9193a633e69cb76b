//! A command's output file, which gets its name only once it is complete.

use std::{
    fs::Permissions,
    os::unix::fs::PermissionsExt,
    path::{self, Path},
};

use anyhow::{Context, Result, ensure};
use tempfile::{Builder, NamedTempFile};

/// Creates a temporary file beside `path`, for the caller to persist. The umask applies to `mode`.
pub(super) fn temp_file_for(path: &Path, mode: u32) -> Result<NamedTempFile> {
    // Refuse a link: `/dev/stderr`, say, may lead to a log that must not be replaced.
    ensure!(
        path.symlink_metadata().ok().is_none_or(|found| found.is_file()),
        "it is not a plain file"
    );
    let path = path::absolute(path)?;
    let folder = path.parent().context("it has no folder")?;
    Ok(Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?)
}
