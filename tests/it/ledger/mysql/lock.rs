//! The lock in Redis, and the guard that uses it.

use std::{thread, time::Instant};

use stockgate::{
    ledger::server::Guard,
    redis::{Keyspace, Lock},
};
use uuid::Uuid;

use super::{ask, ask_meanwhile, assert_books_add_up};
use crate::{
    ledger::sale,
    support::{
        FOREVER, eventually,
        mysql::Mysql,
        redis::{SINGLE, Shape},
        sql::wait_for,
    },
};

const WRITE: &str = "UPDATE stockgate_sales";

#[test]
fn a_busy_lock_means_wait_and_spares_the_conflict() {
    let (database, proxy) = Mysql::default().proxied();
    let [holder, rival] = [(); 2].map(|()| database.ledger(Guard::RedisLock));
    ask(&holder, "put a=2");
    let lock = Keyspace::of(holder.id()).tag(&sale("s"), "lock");

    let (trap, first) = (proxy.trap(WRITE), ask_meanwhile(&holder, "buy 1 x a"));
    let write = trap.wait();
    let (rivals_read, second) = (proxy.trap("'2'"), ask_meanwhile(&rival, "buy 2 y a"));
    eventually(|| !SINGLE.keys(&lock.key("next")).is_empty());
    assert!(rivals_read.try_take().is_none());
    write.pass();
    rivals_read.wait().pass();
    assert_eq!([first.join().unwrap(), second.join().unwrap()], ["new confirmed"; 2]);
    assert!(SINGLE.keys(&lock.key("holder")).is_empty());
}

#[test]
fn a_holder_frozen_past_its_lease_is_fenced_by_the_version() {
    let database = Mysql::default();
    let (slow_way, proxy) = database.proxied();
    let (frozen, rival) = (slow_way.ledger(Guard::RedisLock), database.ledger(Guard::RedisLock));
    ask(&rival, "put a=9 limit=1");
    let (trap, asking) = (proxy.trap(WRITE), ask_meanwhile(&frozen, "buy 1 x a"));
    let write = trap.wait();
    assert_eq!(ask(&rival, "buy 2 x a"), "new confirmed");
    write.pass();
    assert_eq!(asking.join().unwrap(), "limit_exceeded");
    assert_books_add_up(&rival);
}

#[test]
fn a_late_release_leaves_the_successors_lock_alone() {
    for servers in Shape::BOTH.map(Shape::shared) {
        let (redis, tag) =
            (servers.connect(), Keyspace::of(&Uuid::new_v4().to_string()).tag(&sale("s"), "lock"));
        let acquire = || wait_for(Lock::acquire(&redis, tag.clone(), Instant::now() + FOREVER));
        let is_held = || !servers.keys(&tag.key("holder")).is_empty();
        let late = acquire().unwrap();
        eventually(|| !is_held());
        let successor = acquire().unwrap();
        wait_for(late.release());
        assert!(is_held());
        wait_for(successor.release());
        assert!(!is_held());
    }
}

#[test]
fn a_holder_cannot_take_the_lock_again_ahead_of_one_who_waits() {
    let (redis, tag) =
        (SINGLE.connect(), Keyspace::of(&Uuid::new_v4().to_string()).tag(&sale("s"), "lock"));
    let acquire = |deadline| wait_for(Lock::acquire(&redis, tag.clone(), deadline));
    let held = acquire(Instant::now()).unwrap();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| acquire(Instant::now() + FOREVER));
        eventually(|| !SINGLE.keys(&tag.key("next")).is_empty());
        let again = wait_for(async {
            held.release().await;
            Lock::acquire(&redis, tag.clone(), Instant::now()).await
        });
        assert!(again.is_none() && waiter.join().unwrap().is_some());
    });
}
