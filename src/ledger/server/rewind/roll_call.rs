//! The check after a broken fence, and at a node's start. The node does no other work meanwhile.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::{SignedDuration, Timestamp};
use tokio::time::sleep;

use super::Monitor;
use crate::ledger::{
    fault::{Fault, FaultKind, Result},
    mysql::{Connection, Fence, Home, NodeList, Receipt, ServerRun, Witness},
    tables::rewind::report_stopped,
};

/// How long a silent witness is waited for, if selling can go on without it.
const SHORT_WAIT: Duration = Duration::from_secs(3);
/// How long it is waited for, if its silence stops every sale. That outlasts a dead connection.
const LONG_WAIT: Duration = Duration::from_secs(7);
/// How long a witness may take to put its orders back.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// What a check has found so far. It outlasts a fault, since the check's own writes hide the signs.
#[derive(Default)]
pub(super) struct Doubts {
    /// The ledger lacks something of this node's, if only a heartbeat.
    has_gone_back: bool,
    /// It may lack commits that no listed node can name.
    has_unknown_losses: bool,
}

impl NodeList {
    pub(super) fn is_checked(&self) -> bool {
        self.checked.iter().any(|checked| checked.server == self.server)
    }

    /// Whether these are the tables that were last checked, after at most a crash or a move within
    /// a cluster. A new or newly migrated ledger has never been checked.
    fn has_the_same_tables(&self, home: &Home, silent: &[&Witness]) -> bool {
        let made_at = self.server.tables_made_at;
        let mut here = self.checked.iter().filter(|checked| checked.home == home.name).peekable();
        if here.peek().is_none() {
            return self.checked.is_empty();
        }
        // Each member has its own time for the tables. Those of a loaded dump are newer than its rows.
        let is_older_than =
            |time| home.is_cluster && made_at + SignedDuration::from_secs(1) <= time;
        here.any(|known| known.server.tables_made_at == made_at || is_older_than(known.checked_at))
            || silent.iter().any(|witness| is_older_than(witness.seen_at))
    }
}

impl Monitor {
    pub(super) async fn check_ledger(&mut self) -> Result<()> {
        let mut db = self.core.pool.connection().await?;
        // A replica may be behind only for now.
        db.check_writable().await?;
        let (list, home) = (db.node_list().await?, db.home().await?);
        let own = self.own(&list);
        // Another node's row may also be missing because it was removed in mid-load, and so for good.
        let shows_a_load = |witness: &Witness| {
            witness.first_beat.map_or(witness.node == self.node, |first| first < witness.beat)
        };
        if self.beat > 0 && list.witnesses.iter().any(shows_a_load) {
            let cause = "a dump is being loaded, and this node waits for its end. If no load is \
                         running, the last one was cut off: load the dump again";
            return Err(Fault::new(FaultKind::Temporary, cause));
        }
        let members =
            list.checked.iter().filter(|known| home.is_cluster && known.home == home.name);
        let runs: Vec<_> =
            members.map(|known| &*known.server.run).chain([&*list.server.run]).collect();
        let fence = Fence::new(self.node, &runs, own.map_or(0, |own| own.beat), list.now);
        db.fence = Some(fence.clone());

        self.look_for_signs(&mut db, &list).await?;
        if self.doubts.has_gone_back || self.doubts.has_unknown_losses || !list.is_checked() {
            db.begin_write();
            db.lock_node_list();
            db.ask_every_witness(self.doubts.has_gone_back);
            db.commit().await?;
        }
        drop(db);

        self.put_back(&fence).await?;
        self.hold_roll_call(&fence, &list.server, &home).await?;
        self.doubts = Doubts::default();
        self.core.fence.0.send_replace(Some(fence));
        Ok(())
    }

    /// Compares the ledger with what this node remembers, and adds to its doubts and losses.
    async fn look_for_signs(&mut self, db: &mut Connection, list: &NodeList) -> Result<()> {
        let (own, has_lost_a_witness) = (self.own(list), list.listings < self.listings);
        let last_written_at = match own {
            Some(own) => own.seen_at,
            None if has_lost_a_witness => Timestamp::UNIX_EPOCH,
            None => list.now,
        };
        self.intact_at = self.intact_at.min(list.now);
        let has_losses = self.find_losses(db, last_written_at).await?;
        self.doubts.has_gone_back |=
            has_losses || has_lost_a_witness || own.is_some_and(|own| own.beat < self.beat);
        self.doubts.has_unknown_losses |= has_lost_a_witness
            // This node comes after the roll call, which may have given up on others too.
            || (has_losses && own.is_none())
            || (self.doubts.has_gone_back && self.core.synced.has_forgotten())
            // A node that starts does not wait for the load, since the dump may be one that is torn.
            || list.witnesses.iter().any(|other| other.first_beat < Some(other.beat));
        Ok(())
    }

    /// Answers for this node, and returns once every other witness has answered or has been given up.
    async fn hold_roll_call(
        &mut self,
        fence: &Arc<Fence>,
        server: &ServerRun,
        home: &Home,
    ) -> Result<()> {
        let mut patience = Patience::new();
        loop {
            let mut db = self.core.connection_behind(fence).await?;
            db.begin_write();
            db.lock_node_list();
            let list = db.node_list().await?;
            if list.server.run == server.run && list.server != *server {
                return Err(db.break_fence().await);
            }
            let is_silent = |other: &&Witness| other.is_asked() && other.node != self.node;
            let silent: Vec<_> = list.witnesses.iter().filter(is_silent).collect();
            let doubt = self.doubt_about(&list, home, &silent);
            let is_over =
                patience.is_over(&silent, if doubt.is_some() { LONG_WAIT } else { SHORT_WAIT });

            let (cause, receipt) = (
                doubt.filter(|_| is_over || self.doubts.has_unknown_losses),
                Receipt::new(list.now),
            );
            let mut stopped = Vec::new();
            if cause.is_some() {
                // Other nodes may have stopped some sales since the roll call began.
                let began = silent.iter().filter_map(|other| other.asked_at);
                stopped = db.rewind_every_sale(began.fold(self.intact_at, Timestamp::min)).await?;
                db.add_receipt(receipt);
            }
            let own = self.own(&list);
            if is_over {
                for witness in &silent {
                    db.remove_witness(witness);
                }
                db.add_checked_server(&list.server, home)?;
                if own.is_none() {
                    db.list_witness(self.node);
                }
            }
            if is_over || own.is_some_and(Witness::is_asked) {
                db.answer_roll_call(self.node);
                self.commit_with_beat(&mut db, fence, list.now).await?;
            } else if cause.is_some() {
                db.commit().await?;
            } else {
                db.roll_back().await?;
            }
            self.doubts.has_unknown_losses = false;
            for (sale, row) in stopped {
                // The stop itself can be lost, as to a dump that is still being loaded.
                self.core.synced.note(row, receipt);
                report_stopped(&sale, cause.unwrap_or_default());
            }
            if is_over {
                (self.intact_at, self.listings) =
                    (list.now, list.listings + i64::from(own.is_none()));
                return Ok(());
            }
            drop(db);
            sleep(BETWEEN_LOOKS).await;
        }
    }

    /// Why every sale must stop, if the silent witnesses stay so.
    fn doubt_about(
        &self,
        list: &NodeList,
        home: &Home,
        silent: &[&Witness],
    ) -> Option<&'static str> {
        let is_all_witnessed = silent.is_empty() && !list.witnesses.is_empty();
        if self.doubts.has_unknown_losses || silent.iter().any(|other| other.is_after_loss) {
            Some("the ledger has gone back in time, and a node that may have lost orders is gone")
        } else if is_all_witnessed || list.has_the_same_tables(home, silent) {
            None
        } else {
            Some("the ledger has been restored or moved, and may lack orders")
        }
    }
}

/// How long a roll call goes on. A witness that is putting orders back still beats, and gets more time.
struct Patience {
    began: Instant,
    /// The silent witnesses' beats, and since when they have been the same.
    beats: (Vec<i64>, Instant),
    has_logged: bool,
}

impl Patience {
    fn new() -> Self {
        Self { began: Instant::now(), beats: (Vec::new(), Instant::now()), has_logged: false }
    }

    fn is_over(&mut self, silent: &[&Witness], wait: Duration) -> bool {
        let beats: Vec<_> = silent.iter().map(|other| other.beat).collect();
        if beats != self.beats.0 {
            self.beats = (beats, Instant::now());
        }
        let is_over = silent.is_empty()
            || self.beats.1.elapsed() >= wait
            || self.began.elapsed() >= LONGEST_WAIT;
        if !is_over
            && self.began.elapsed() > SHORT_WAIT / 2
            && !std::mem::replace(&mut self.has_logged, true)
        {
            tracing::info!(
                nodes = silent.len(),
                "waiting for other nodes to check that the ledger has lost nothing"
            );
        }
        is_over
    }
}
