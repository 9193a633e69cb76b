//! What must hold for any stock file.

use std::{collections::HashSet, panic, sync::Once};

use libfuzzer_sys::Corpus;
use stockgate::{
    domain::Sku,
    import::{self, Settings, StockFile},
};

use crate::{cut, tally};

/// Splits off the first line as settings, if it is JSON.
pub fn settings_and_rest(input: &[u8]) -> (Settings, &[u8]) {
    let (line, rest) = cut(input, b"\n");
    serde_json::from_slice(line).map_or((Settings::default(), input), |settings| (settings, rest))
}

pub fn check(bytes: &[u8], settings: &Settings) -> Corpus {
    static HOOK: Once = Once::new();
    HOOK.call_once(let_calamine_panic);
    match panic::catch_unwind(|| import::read(bytes, settings)) {
        Ok(Ok(file)) => {
            check_items(&file);
            tally::count("accepted", true)
        }
        Ok(Err(bad)) => {
            assert!(!bad.detail.is_empty() && !bad.detail.contains(char::is_control), "{bad:?}");
            let has_no_table =
                ["xlsx", "no column", "is empty"].iter().any(|&words| bad.detail.contains(words));
            tally::count(if has_no_table { "no table" } else { "bad rows" }, !has_no_table)
        }
        Err(_) => Corpus::Reject,
    }
}

/// Tolerates panics in calamine, which the server survives by using a child process. Any other
/// panic ends the run.
fn let_calamine_panic() {
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        match panic
            .location()
            .and_then(|place| Some((place.file().split_once("/calamine-")?.1, place.line())))
        {
            Some((file, line)) => {
                _ = tally::count(&format!("panic in calamine-{file}:{line}"), false);
            }
            None => abort(panic),
        }
    }));
}

fn check_items(file: &StockFile) {
    assert!((1..=10_000).contains(&file.items.len()));
    let mut skus = HashSet::new();
    for item in &file.items {
        assert!(skus.insert(item.sku.parse::<Sku>().unwrap()), "{item:?}");
        assert!((0..=1_000_000_000).contains(&item.stock), "{item:?}");
    }
    assert_eq!(file.units, file.items.iter().map(|item| item.stock).sum::<i64>());
    // Names and notes are printed to a terminal.
    for text in file.items.iter().flat_map(|item| &item.name).chain(&file.notes) {
        assert!(!text.is_empty() && !text.contains(char::is_control), "{text:?}");
    }
}
