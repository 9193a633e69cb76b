//! Any body, on each route that takes JSON. The first byte picks the route.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use stockgate_fuzz::server;

const HEADS: [&str; 13] = [
    "PUT /v1/sales/$",
    "POST /v1/sales/$/orders",
    "POST /v1/sales/$/orders\nClaims: {\"sub\": 42, \"sale\": \"$\", \"exp\": 9999999999}",
    "POST /v1/sales/$/orders/1/confirm",
    "POST /v1/sales/$/orders/1/cancel",
    "POST /v1/sales/$/pause",
    "POST /v1/sales/$/resume",
    "POST /v1/sales/$/webhooks/retry",
    "PATCH /v1/sales/$",
    "POST /v1/sales/$/close",
    "POST /v1/sales/$/restore",
    "POST /v1/sales/$/rewind",
    "POST /v1/sales/$/resume?force=true",
];

fuzz_target!(|input: &[u8]| -> Corpus {
    let [route, body @ ..] = input else { return Corpus::Reject };
    server::check(HEADS[usize::from(*route) % HEADS.len()].as_bytes(), body)
});

fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    stockgate_fuzz::mutate(input, size, max_size, seed)
});
