//! Prints the outcomes so far, which show whether the inputs get past the first check.

use std::{collections::BTreeMap, sync::Mutex};

use libfuzzer_sys::Corpus;

const INPUTS_A_LINE: u64 = 10_000;
static OUTCOMES: Mutex<BTreeMap<String, u64>> = Mutex::new(BTreeMap::new());

/// Counts an outcome. Only sound inputs join the corpus, or the fuzzer would explore libraries'
/// error paths.
pub fn count(outcome: &str, is_sound: bool) -> Corpus {
    let mut outcomes = OUTCOMES.lock().unwrap();
    *outcomes.entry(outcome.into()).or_default() += 1;
    if outcomes.values().sum::<u64>().is_multiple_of(INPUTS_A_LINE) {
        eprintln!("outcomes: {outcomes:?}");
    }
    if is_sound { Corpus::Keep } else { Corpus::Reject }
}
