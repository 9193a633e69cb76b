//! Seeded runs of random commands, over so few names that they collide all the time.

use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};

/// Set `PROPTEST_RNG_SEED` and `PROPTEST_CASES` to run other and more cases.
pub fn seeded(cases: u32) -> Config {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(2027);
        config.cases = cases;
    }
    config
}

/// Batches of commands in the words of [`super::commands::command`]. The first puts a sale.
pub fn batches() -> impl Strategy<Value = Vec<Vec<String>>> {
    batches_of(command())
}

/// Like [`batches`], with rewinds and restores among the commands.
pub fn batches_with_rewinds() -> impl Strategy<Value = Vec<Vec<String>>> {
    let lost = "o[0-9a-f] [xyz] (held|confirmed|cancelled|expired|rejected) (a|a|b|a=2|a b)";
    batches_of(prop_oneof![
        12 => command(),
        2 => text("rewind|rewind|force-resume"),
        4 => text(&format!("restore {lost}( / {lost}){{0,3}}")),
    ])
}

fn batches_of(command: impl Strategy<Value = String>) -> impl Strategy<Value = Vec<Vec<String>>> {
    (put(), vec(vec(command, 1..12), 1..12)).prop_map(|(put, mut batches)| {
        batches[0].insert(0, put);
        batches
    })
}

/// Large batches, in which most orders and buyers are new and some come back.
pub fn crowds() -> impl Strategy<Value = Vec<Vec<String>>> {
    let command = prop_oneof![
        60 => text("buy o[0-9a-f]{2} b[0-9]{2} a"),
        6 => text("(confirm|refund) o[0-9a-f]{2}"),
        6 => text("redeem o[0-9a-f]{2} b[0-9]{2} a=[12] @4000000000"),
    ];
    let batch = prop_oneof![
        6 => vec(command.clone(), 16..20),
        2 => vec(command, 1..150),
        1 => Just(start_afresh()),
    ];
    (text("put a=[1-9]9 limit=[12]"), vec(batch, 4..12)).prop_map(|(put, mut batches)| {
        batches[0].insert(0, put);
        batches
    })
}

/// Deletes the sale and makes it again. One of the deletes has the right number of sold units.
fn start_afresh() -> Vec<String> {
    let deletes = (0..100).map(|sold| format!("delete sold={sold}"));
    ["pause".into()].into_iter().chain(deletes).chain(["put a=99 limit=1".into()]).collect()
}

fn put() -> impl Strategy<Value = String> {
    text("put a=[2-9](/[1-3])?( b=[0-6](/[12])?)?( limit=[1-4])?( hold=[0025])?( cooldown=[12])?")
}

fn command() -> impl Strategy<Value = String> {
    prop_oneof![
        12 => text("buy o[0-9a-f] [xyz] (a|a|b|a=2|a b|b=2 a)"),
        3 => text("buy o[0-9a-z] x! a"),
        3 => text("redeem o[0-9a-h] [wxyz]!? (a|b|c|a=2) @4000000000( / o[0-9a-h] [wxyz] (a|a b) @4000000000){0,3}"),
        5 => text(r#"confirm o[0-9a-f]( \{"[kl]":[12]\})?"#),
        4 => text("(cancel|refund) o[0-9a-f]"),
        3 => text("expire"),
        2 => put(),
        1 => text("patch( a=[2-9]?(/(2|none))?)?( b=[0-6]| -b)?( limit=(2|none))?( ends=(1|none|none))?"),
        3 => text("(pause|resume|resume|resume|delete sold=[0-3]|delete sold=[0-3])|(resume|pause|close)"),
    ]
}

fn text(pattern: &str) -> impl Strategy<Value = String> + use<> {
    proptest::string::string_regex(pattern).unwrap()
}
