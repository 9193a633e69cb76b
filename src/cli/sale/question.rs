//! Asks the operator before a step that loses something.

use std::io::{self, IsTerminal, Write};

pub(super) fn is_interactive() -> bool {
    io::stdin().is_terminal()
}

pub(super) fn ask(question: &str) -> io::Result<String> {
    write!(io::stderr(), "{question} ")?;
    Ok(io::stdin().lines().next().transpose()?.unwrap_or_default().trim().into())
}

pub(super) fn is_agreed(question: &str) -> io::Result<bool> {
    Ok(["y", "yes"].contains(&ask(&format!("{question} [y/N]"))?.to_lowercase().as_str()))
}
