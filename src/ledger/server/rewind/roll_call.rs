//! The check after a broken fence, and at a node's start. The node does no other work meanwhile.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::SignedDuration;
use tokio::time::sleep;

use super::{Monitor, losses};
use crate::ledger::{
    fault::{Fault, FaultKind, Result},
    mysql::{Fence, Home, Roll, ServerRun, Witness},
    tables::rewind::report_stopped,
};

/// How long a silent witness is waited for, if selling can go on without it.
const SHORT_WAIT: Duration = Duration::from_secs(3);
/// How long it is waited for, if its silence stops every sale. That outlasts a dead connection.
const LONG_WAIT: Duration = Duration::from_secs(7);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// What a check has found so far. It outlasts a fault, since the check's own writes hide the signs.
#[derive(Default)]
pub(super) struct Doubts {
    /// The ledger lacks something of this node's, if only a heartbeat.
    has_gone_back: bool,
    /// It has also forgotten a witness, which nobody will ask, or this node has forgotten a sale.
    is_past_telling: bool,
}

impl Roll {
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
        let (roll, home) = (db.roll().await?, db.home().await?);
        let own = self.own(&roll);
        if own.is_some_and(|own| own.is_in_mid_load) {
            let cause = "its tables are from different moments, as while a dump is being loaded; \
                         if none is, load a whole one, or restart this node";
            return Err(Fault::new(FaultKind::Temporary, cause));
        }
        let members =
            roll.checked.iter().filter(|known| home.is_cluster && known.home == home.name);
        let runs: Vec<_> =
            members.map(|known| &*known.server.run).chain([&*roll.server.run]).collect();
        let fence = Fence::new(self.node, &runs, own.map_or(0, |own| own.beat), roll.now);
        db.fence = Some(fence.clone());

        self.whole_at = self.whole_at.min(roll.now);
        let has_lost_a_witness = roll.listings < self.listings;
        self.doubts.has_gone_back |=
            has_lost_a_witness || own.is_some_and(|own| own.beat < self.beat);
        self.doubts.is_past_telling |=
            has_lost_a_witness || (self.doubts.has_gone_back && self.core.synced.has_forgotten());
        self.doubts.has_gone_back |= losses::find(&self.core, &mut db, &mut self.losses).await?;
        if self.doubts.has_gone_back || !roll.is_checked() {
            db.begin_write();
            db.lock_roll();
            db.ask_every_witness();
            db.commit().await?;
        }
        drop(db);

        self.put_back(&fence).await?;
        self.hold_roll_call(&fence, &roll.server, &home).await?;
        self.doubts = Doubts::default();
        self.core.checkpoint.0.send_replace(Some(fence));
        Ok(())
    }

    /// Answers for this node, and returns once every other witness has answered or has been given up.
    async fn hold_roll_call(
        &mut self,
        fence: &Arc<Fence>,
        server: &ServerRun,
        home: &Home,
    ) -> Result<()> {
        let (mut last_seen, mut silent_since) = (Vec::new(), Instant::now());
        loop {
            let mut db = self.core.connection_behind(fence).await?;
            db.begin_write();
            db.lock_roll();
            let roll = db.roll().await?;
            if roll.server.run == server.run && roll.server != *server {
                return Err(db.break_fence().await);
            }
            let silent: Vec<_> = roll
                .witnesses
                .iter()
                .filter(|other| other.is_asked && other.node != self.node)
                .collect();
            let beats: Vec<_> = silent.iter().map(|other| (other.node, other.beat)).collect();
            if beats != last_seen {
                (last_seen, silent_since) = (beats, Instant::now());
            }
            let doubt = self.doubt_about(&roll, home, &silent);
            let wait = if doubt.is_some() { LONG_WAIT } else { SHORT_WAIT };
            let is_over = silent.is_empty() || silent_since.elapsed() >= wait;

            let cause = doubt.filter(|_| is_over || self.doubts.is_past_telling);
            let stopped = if cause.is_some() {
                db.rewind_every_sale(self.whole_at).await?
            } else {
                Vec::new()
            };
            let (was_listed, was_asked) =
                self.own(&roll).map_or((false, false), |own| (true, own.is_asked));
            if is_over {
                for witness in &silent {
                    db.remove_witness(witness);
                }
                db.add_checked_server(&roll.server, home)?;
                if !was_listed {
                    db.list_witness(self.node);
                }
            }
            if is_over || was_asked {
                db.answer_roll_call(self.node);
                self.commit_with_beat(&mut db, fence, roll.now).await?;
            } else if cause.is_some() {
                db.commit().await?;
            } else {
                db.roll_back().await?;
            }
            self.doubts.is_past_telling = false;
            report_stopped(&stopped, cause.unwrap_or_default());
            if is_over {
                (self.whole_at, self.listings) = (roll.now, roll.listings + i64::from(!was_listed));
                return Ok(());
            }
            drop(db);
            sleep(BETWEEN_LOOKS).await;
        }
    }

    /// Why every sale must stop, if the silent witnesses stay so.
    fn doubt_about(&self, roll: &Roll, home: &Home, silent: &[&Witness]) -> Option<&'static str> {
        let is_all_witnessed = silent.is_empty() && !roll.witnesses.is_empty();
        if self.doubts.is_past_telling || (self.doubts.has_gone_back && !silent.is_empty()) {
            Some("the ledger has gone back in time, and not every node can say what it has lost")
        } else if is_all_witnessed || roll.has_the_same_tables(home, silent) {
            None
        } else {
            Some(
                "the ledger is a loaded dump or is on another server, and not every node was there to see that nothing is lost",
            )
        }
    }
}
