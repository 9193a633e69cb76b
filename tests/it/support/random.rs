//! Seeded runs of random commands, over so few names that they collide all the time.

use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};

/// `PROPTEST_RNG_SEED` and `PROPTEST_CASES` look further.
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
    (put(), vec(vec(command(), 1..12), 1..12)).prop_map(|(put, mut batches)| {
        batches[0].insert(0, put);
        batches
    })
}

fn put() -> impl Strategy<Value = String> {
    text("put a=[2-9](/[1-3])?( b=[0-6](/[12])?)?( limit=[1-4])?( hold=[0025])?")
}

fn command() -> impl Strategy<Value = String> {
    prop_oneof![
        12 => text("buy o[0-9a-f] [xyz] (a|a|b|a=2|a b|b=2 a)"),
        5 => text(r#"confirm o[0-9a-f]( \{"[kl]":[12]\})?"#),
        4 => text("(cancel|refund) o[0-9a-f]"),
        3 => text("expire"),
        2 => put(),
        2 => text("pause|resume|resume|resume|delete"),
    ]
}

fn text(pattern: &str) -> impl Strategy<Value = String> + use<> {
    proptest::string::string_regex(pattern).unwrap()
}
