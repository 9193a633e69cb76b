//! Why a file cannot serve as the ledger.

use std::io;

use crate::ledger::{LedgerError, fault::Fault};

#[derive(Debug, thiserror::Error)]
pub(super) enum FileError {
    #[error("it is not a stockgate ledger; give --database another path")]
    NotOurs,
    #[error("a newer stockgate wrote it (format {found}, and this one knows {known}); upgrade")]
    Newer { found: i64, known: i64 },
    #[error("another stockgate is running on it, and SQLite serves one node")]
    InUse,
    #[error("its folder does not exist (an absolute path is written sqlite:///PATH)")]
    NoFolder,
    #[error("it is missing, but its -wal file is here and may hold orders; put the two together")]
    OnlyLog,
    #[error(
        "it is a backup, and the -wal file beside it is another ledger's; move that and the -shm away"
    )]
    StrangeLog,
    #[error("its file, or the -wal beside it, was moved or deleted while in use; put it back")]
    Moved,
    #[error(transparent)]
    Tables(#[from] Fault),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl From<FileError> for LedgerError {
    fn from(error: FileError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<rusqlite::Error> for LedgerError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(error.to_string())
    }
}
