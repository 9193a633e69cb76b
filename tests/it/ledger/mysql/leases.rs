//! The sender lease. The queue lease is tested with the other queues' leases.

use foldhash::HashMap;
use stockgate::ledger::{
    Ledger,
    outbox::{Progress, SenderLease},
    server::Guard,
};

use super::ask;
use crate::support::{eventually, mysql::Mysql, sql::wait_for};

fn acquire(node: &dyn Ledger) -> Option<Box<dyn SenderLease + '_>> {
    wait_for(node.outbox().acquire_sender_lease()).unwrap()
}

#[test]
fn a_sender_keeps_its_lease_while_it_works_and_a_silent_one_loses_it() {
    let database = Mysql::default();
    let [sender, rival] = [(); 2].map(|()| database.ledger(Guard::default()));
    let mut lease = acquire(&*sender).unwrap();
    for _ in 0..16 {
        database.root().run("DO SLEEP(0.25)");
        wait_for(lease.pending(0)).unwrap();
        assert!(acquire(&*rival).is_none());
    }
    eventually(|| acquire(&*rival).is_some());
    assert!(wait_for(lease.pending(0)).is_err() && acquire(&*sender).is_none());
}

#[test]
fn a_sender_that_has_lost_its_lease_records_nothing() {
    // The lease has ended, or it was made before the clock was set back.
    for end in ["2020-01-01", "2999-01-01"] {
        let database = Mysql::default();
        let [sender, rival] = [(); 2].map(|()| database.ledger(Guard::default()));
        ask(&sender, "put a=1, buy 1 x a");
        let (mut lease, mut shop) = (acquire(&*sender).unwrap(), database.root());
        shop.run(&format!("UPDATE stockgate_leases SET expires_at = '{end}'"));
        assert!(acquire(&*rival).is_some());

        let progress = HashMap::from_iter([(1, Progress { cursor: 1, ..Progress::default() })]);
        let refusal = wait_for(lease.record(progress)).unwrap_err();
        assert!(refusal.to_string().contains("another node has taken over"), "{refusal}");
        assert_eq!(shop.count("stockgate_webhook_cursors"), 0);
    }
}

#[test]
fn a_node_that_stops_hands_its_sender_lease_over_at_once() {
    let database = Mysql::default();
    let [sender, heir] = [(); 2].map(|()| database.ledger(Guard::default()));
    drop(acquire(&*sender).unwrap());
    wait_for(sender.close());
    assert!(acquire(&*heir).is_some());
}

#[test]
fn a_sender_that_fails_hands_its_lease_over_at_once() {
    let database = Mysql::default();
    let [sender, heir] = [(); 2].map(|()| database.ledger(Guard::default()));
    let mut lease = acquire(&*sender).unwrap();
    database.root().run("DROP TABLE stockgate_webhook_failures");
    assert!(wait_for(lease.pending(1)).is_err());
    assert!(acquire(&*heir).is_some());
}
