//! Which of several hosts a node uses. These rules do no I/O.
//!
//! - A node keeps its host while that can be written.
//! - Otherwise it takes the first host of the list that can be written, so that all nodes take the same.
//! - It takes none while two hosts can be written that are not one Galera cluster.
//! - A host that turns up writable beside the node's own, and was not read-only just before, is most
//!   likely an old primary that lacks the latest orders. It is **barred** until it is seen read-only.

use std::time::Instant;

use super::host_state::HostState;

const BARRED: &str = "it was writable beside the primary, so it may lack orders. Make it a read-only \
    replica. If it does have the latest orders, make the others read-only and restart the nodes";

pub(super) struct HostChoice {
    hosts: Vec<Record>,
    current: Option<usize>,
}

struct Record {
    name: String,
    state: HostState,
    /// When the host was first seen in this state.
    since: Instant,
    /// Whether it was read-only just before this state.
    is_promoted: bool,
    is_barred: bool,
}

impl HostChoice {
    pub fn new(hosts: impl Iterator<Item = (String, HostState)>, now: Instant) -> Self {
        let record = |(name, state)| Record {
            name,
            state,
            since: now,
            is_promoted: false,
            is_barred: false,
        };
        let mut choice = Self { hosts: hosts.map(record).collect(), current: None };
        choice.current = choice.first_writable().ok();
        choice
    }

    /// The place of the node's host in the list, or why it has none.
    pub fn current(&self) -> Result<usize, String> {
        self.current.map_or_else(|| self.first_writable(), Ok)
    }

    /// Takes the answer of host `at` to a question that was sent at `asked`.
    pub fn note(&mut self, at: usize, state: HostState, asked: Instant, now: Instant) {
        let host = &mut self.hosts[at];
        if host.state != state {
            host.is_promoted = host.state == HostState::ReadOnly;
            host.is_barred &= state != HostState::ReadOnly;
            (host.state, host.since) = (state, now);
        }
        if self.current == Some(at) {
            if self.hosts[at].state.is_writable() {
                return self.bar_rivals_of(at, asked);
            }
            self.current = None;
            tracing::warn!("this node leaves the database host {}", self.hosts[at].describe());
        }
        if self.current.is_none()
            && let Ok(next) = self.first_writable()
        {
            self.current = Some(next);
            tracing::info!("this node now uses the database host {}", self.hosts[next].name);
        }
    }

    /// Only a host that was writable before `asked` is known to have been so at the same time.
    fn bar_rivals_of(&mut self, current: usize, asked: Instant) {
        let (name, state) = (self.hosts[current].name.clone(), self.hosts[current].state.clone());
        for (at, host) in self.hosts.iter_mut().enumerate() {
            let is_rival = at != current && host.since < asked && host.state.conflicts_with(&state);
            if is_rival && !host.is_promoted && !host.is_barred {
                host.is_barred = true;
                tracing::error!(
                    "this node stays with {name}, and will not use {}",
                    host.describe()
                );
            }
        }
    }

    fn first_writable(&self) -> Result<usize, String> {
        let usable = |(_, host): &(usize, &Record)| host.state.is_writable() && !host.is_barred;
        let mut writable = self.hosts.iter().enumerate().filter(usable);
        let Some((at, first)) = writable.next() else {
            let hosts: Vec<_> = self.hosts.iter().map(Record::describe).collect();
            return Err(format!("no host can be written: {}", hosts.join(", ")));
        };
        match writable.find(|(_, other)| other.state.conflicts_with(&first.state)) {
            None => Ok(at),
            Some((_, other)) => Err(format!(
                "both {} and {} can be written, and they are not one Galera cluster; \
                 set read_only = ON on every host but the primary",
                first.name, other.name
            )),
        }
    }
}

impl Record {
    fn describe(&self) -> String {
        let cause = match &self.state {
            HostState::Writable { .. } => BARRED,
            HostState::ReadOnly => "it is read-only",
            HostState::Unusable(cause) => cause,
        };
        format!("{} ({cause})", self.name)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// `w` is writable, `r` is read-only, `-` is down, and a digit is a member of that Galera cluster.
    fn state(letter: char) -> HostState {
        match letter {
            'w' => HostState::Writable { cluster: None },
            'r' => HostState::ReadOnly,
            '-' => HostState::Unusable("down".into()),
            cluster => HostState::Writable { cluster: Some(cluster.into()) },
        }
    }

    /// Each word of `history` has every host's state. Returns the choice after each word.
    fn choices(history: &str) -> String {
        let mut now = Instant::now();
        let first = history.split(' ').next().unwrap().chars();
        let mut choice = HostChoice::new(first.map(|letter| (String::new(), state(letter))), now);
        let after = |word: &str| {
            for (at, letter) in word.chars().enumerate().chain(word.chars().enumerate()) {
                now += Duration::from_secs(1);
                choice.note(at, state(letter), now, now);
            }
            choice.current().map_or("-".into(), |at| at.to_string())
        };
        history.split(' ').map(after).collect()
    }

    #[test]
    fn a_node_follows_the_primary_and_never_returns_to_a_stale_one() {
        for (case, history, expected) in [
            ("a failover", "wrr -rr -rw", "0-2"),
            ("a switchover and back", "wr rr rw rr wr", "0-1-0"),
            ("a promotion before the old primary stops", "wr ww rw", "001"),
            ("a restart", "wr -r wr", "0-0"),
            ("two primaries at start", "ww", "-"),
            ("two clusters at start", "12", "-"),
            ("Galera", "111 -11 111 1-1", "0110"),
            ("a member that starts a cluster of its own", "11 1- 12 -2", "000-"),
            ("an old primary returns", "wr -w ww w- wr ww", "011--1"),
            ("it returns, and the new one restarts", "-w ww -w -- w-", "111--"),
            ("it returns as a replica, and is promoted", "wr -w ww rw r- w-", "0111-0"),
            ("a primary that was promoted earlier returns", "rw w- -w ww w-", "1011-"),
        ] {
            assert_eq!(choices(history), expected, "{case}");
        }
    }
}
