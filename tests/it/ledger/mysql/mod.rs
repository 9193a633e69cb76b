//! The suite under each guard, and what is particular to MySQL.

mod connections;
mod leases;
mod lock;
mod migrations;
mod rivals;
mod sharing;
mod tables;

use std::{
    sync::Arc,
    thread::{self, JoinHandle},
};

use stockgate::ledger::{Ledger, server::Guard};

use super::{
    commit,
    suite::{Backend, ledger_suite},
};
use crate::support::{mysql::Mysql, sql::wait_for};

macro_rules! suite_under {
    ($module:ident, $guard:expr) => {
        mod $module {
            use super::*;

            #[derive(Default)]
            struct Guarded(Mysql);

            impl Backend for Guarded {
                fn open(&self) -> Arc<dyn Ledger> {
                    self.0.ledger($guard)
                }

                fn rival_of(&self, _: &Arc<dyn Ledger>) -> Arc<dyn Ledger> {
                    self.open()
                }

                fn tamper(&self, sql: &str) {
                    self.0.root().run(sql);
                }
            }

            ledger_suite!(Guarded);
        }
    };
}

suite_under!(conditional, Guard::Conditional);
suite_under!(pessimistic, Guard::Pessimistic);
suite_under!(optimistic, Guard::Optimistic);
suite_under!(redis_lock, Guard::RedisLock);

/// Commits a batch to the sale `s`: commands with commas between, and likewise the answers.
fn ask(ledger: &Arc<dyn Ledger>, batch: &str) -> String {
    wait_for(commit(&**ledger, "s", &batch.split(", ").collect::<Vec<_>>())).join(", ")
}

fn ask_meanwhile(ledger: &Arc<dyn Ledger>, batch: &str) -> JoinHandle<String> {
    let (ledger, batch) = (ledger.clone(), batch.to_owned());
    thread::spawn(move || ask(&ledger, &batch))
}

fn assert_books_add_up(ledger: &Arc<dyn Ledger>) {
    wait_for(super::assert_books_add_up(&**ledger, "s"));
}
