//! The docs are true.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use crate::{layers::sources, support::server::Server};

/// Whether `text` is `pattern`, in which `…` stands for anything.
fn matches(text: &str, pattern: &str) -> bool {
    match pattern.split_once('…') {
        None => text == pattern,
        Some((start, more)) => text.strip_prefix(start).is_some_and(|rest| {
            (0..=rest.len()).filter_map(|at| rest.get(at..)).any(|tail| matches(tail, more))
        }),
    }
}

/// Runs the `console` blocks in one shell, against a server started as the page says.
#[test]
fn the_walkthrough_prints_what_it_says() {
    let server =
        Server::start_after("unset STOCKGATE_ADMIN_KEY; STOCKGATE_SHOP_KEY=try-me-shop-key");
    let page = fs::read_to_string("docs/walkthrough.md").unwrap();
    let page = page.replace("127.0.0.1:8080", &server.api.address.to_string());
    let blocks = page.split("```console\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);

    let (mut script, mut expected) = (Vec::new(), Vec::new());
    for line in blocks.flat_map(str::lines) {
        match line.strip_prefix("$ ") {
            Some(command) => script.push(command),
            None if script.last().is_some_and(|last| last.ends_with('\\')) => script.push(line),
            None => expected.push(line),
        }
    }
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script.join("\n")]).current_dir(&server.folder).env("no_proxy", "*");
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(!expected.is_empty() && printed.lines().count() == expected.len(), "{printed}");
    for (line, pattern) in printed.lines().zip(expected) {
        assert!(matches(line, pattern), "the page says\n{pattern}\nand it printed\n{line}");
    }
}

#[track_caller]
fn assert_tests_exist(list: &str) {
    static CODE: LazyLock<Vec<(PathBuf, String)>> =
        LazyLock::new(|| [sources(Path::new("tests")), sources(Path::new("src"))].concat());
    for test in list.split(',').map(|name| name.trim().trim_matches('`')) {
        assert!(CODE.iter().any(|(_, code)| code.contains(&format!("fn {test}("))), "no {test}");
    }
}

#[test]
fn every_promise_names_tests_that_exist() {
    let page = fs::read_to_string("docs/guarantees.md").unwrap();
    let promises: Vec<_> = page.split("\n### ").skip(1).collect();
    assert!(!promises.is_empty());
    for promise in promises {
        assert_tests_exist(
            promise.lines().find_map(|line| line.strip_prefix("Tests: ")).expect(promise),
        );
    }
}

#[test]
fn the_architecture_page_names_tests_and_files_that_exist() {
    let page = fs::read_to_string("docs/architecture.md").unwrap();
    let invariants = page.split("\n\n").find(|part| part.starts_with("| Invariant |")).unwrap();
    for row in invariants.lines().skip(2) {
        assert_tests_exist(row.rsplit('|').nth(1).unwrap());
    }
    let files = [sources(Path::new("tests")), sources(Path::new("src"))].concat();
    for name in
        page.split('`').filter(|word| Path::new(word).extension().is_some_and(|kind| kind == "rs"))
    {
        assert!(files.iter().any(|(path, _)| path.ends_with(name)), "no {name}");
    }
}
