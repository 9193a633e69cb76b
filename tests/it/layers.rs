//! Imports point down the code map of `docs/architecture.md`.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// From the top down, each with the crates and calls that it must not know.
const LAYERS: [(&str, &[&str]); 16] = [
    ("cli", &["rusqlite", "mysql_async"]),
    ("bench", &["rusqlite", "mysql", "axum", "engine::", "ledger::"]),
    ("client", &["rusqlite", "mysql", "axum", "engine::", "ledger::"]),
    ("web", &["crate::"]),
    ("http", &["rusqlite", "mysql", "sqlite::", "redis"]),
    ("scrape", &["rusqlite", "mysql", "axum", "hyper"]),
    ("import", &["rusqlite", "mysql", "axum", "engine::", "ledger::"]),
    ("admission", &["rusqlite", "mysql", "sqlite::", "axum", "hyper"]),
    ("notify", &["rusqlite", "mysql", "sqlite::", "redis", "axum", "engine::"]),
    ("engine", &["rusqlite", "mysql", "sqlite::", "redis", "axum", "hyper"]),
    ("batcher", &["rusqlite", "mysql", "sqlite::", "redis", "axum", "hyper"]),
    ("ledger", &["axum", "hyper"]),
    ("redis", &["rusqlite", "mysql", "axum", "hyper"]),
    ("metrics", &["crate::"]),
    ("plumbing", &["rusqlite", "mysql", "axum", "hyper", "domain::"]),
    (
        "domain",
        &["rusqlite", "mysql", "axum", "hyper", "tokio", "async ", "::now()", "fs::", "io::"],
    ),
];

/// Every Rust file under `folder`, with its text.
pub fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.extension() {
        None if path.is_dir() => sources(&path),
        Some(kind) if kind == "rs" => vec![(path.clone(), fs::read_to_string(path).unwrap())],
        _ => vec![],
    };
    entries.flat_map(read).collect()
}

#[test]
fn imports_point_down() {
    for (path, code) in sources(Path::new("src")) {
        let module = Path::new(path.iter().nth(1).unwrap()).file_stem().unwrap();
        if module == "lib" || module == "main" {
            continue;
        }
        let level = LAYERS.iter().position(|(name, _)| module == *name).expect("a known layer");
        let above = LAYERS[..level].iter().map(|(name, _)| format!("{name}::"));
        for word in above.chain(LAYERS[level].1.iter().map(|&word| word.into())) {
            assert!(!code.contains(&word), "{} knows `{word}`", path.display());
        }
    }
}

#[test]
fn the_server_protocol_has_no_sql_and_only_the_databases_know_their_drivers() {
    for (path, code) in sources(Path::new("src/ledger")) {
        let unknown: &[&str] = match path.iter().nth(2).unwrap().to_str().unwrap() {
            "sqlite" => &["mysql_async", "server::{"],
            "mysql" => &["rusqlite", "server::{", "GET_LOCK"],
            "server" => &["rusqlite", "mysql_async", "stockgate_", "SELECT", "UPDATE", "INSERT"],
            _ => &["rusqlite", "mysql_async"],
        };
        let known = unknown.iter().find(|&word| code.contains(word));
        assert_eq!(known, None, "{}", path.display());
    }
}
