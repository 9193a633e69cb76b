//! Any method, path, query and headers, then an empty line and the body.

#![no_main]

use std::{env, process};

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use stockgate::import::child_process;
use stockgate_fuzz::{cut, server};

/// An upload starts this program again to read the file.
fn run_child() {
    if env::args().nth(1).is_some_and(|first| first == child_process::SUBCOMMAND) {
        process::exit(child_process::run_child().is_err().into());
    }
}

fuzz_target!(init: run_child(), |input: &[u8]| -> Corpus {
    let (head, body) = cut(input, b"\n\n");
    server::check(head, body)
});

fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    stockgate_fuzz::mutate(input, size, max_size, seed)
});
