//! Any bytes as a stock file, after a line of settings or none.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use stockgate_fuzz::stock_file;

fuzz_target!(|input: &[u8]| -> Corpus {
    let (settings, bytes) = stock_file::settings_and_rest(input);
    stock_file::check(bytes, &settings)
});

fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    stockgate_fuzz::mutate(input, size, max_size, seed)
});
