//! The flags of admission: Redis, the gate, the queue and the rate limit.

use std::num::NonZero;

use anyhow::{Result, anyhow, bail};
use clap::{ValueEnum, builder::TypedValueParser, value_parser};

use crate::{
    admission::{self, gate, queue},
    redis::{Address, Redis},
};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// Shares cooldowns between nodes, and holds the gate or the queue: redis://:PASSWORD@HOST:PORT,
    /// redis+cluster://…, redis+sentinel://HOST:PORT,HOST:PORT/MASTER_NAME or unix:///PATH, with
    /// rediss for TLS
    // The URL is checked after clap, whose errors would print a password in it.
    #[arg(long, env = "STOCKGATE_REDIS", hide_env_values = true, value_name = "URL")]
    redis: Option<String>,

    /// Count stock down in Redis first, so that few more orders than units go on to be written
    #[arg(long, env = "STOCKGATE_GATE", value_enum, default_value_t = Gate::None)]
    gate: Gate,

    /// Split each item's stock over this many keys, to spread a Lua gate over a Cluster [default: 1]
    #[arg(long, env = "STOCKGATE_SEGMENTS", value_name = "N")]
    #[arg(value_parser = value_parser!(u8).range(1..=i64::from(gate::Settings::MAX_SEGMENTS)).try_map(NonZero::try_from))]
    segments: Option<NonZero<u8>>,

    /// Give each order a ticket first, and decide them in turn, at the ledger's pace
    #[arg(long, env = "STOCKGATE_QUEUE", value_enum, default_value_t = Queue::None)]
    queue: Queue,

    /// The most tickets that one sale's queue takes. The rest get 503 [default: 1000000]
    #[arg(long, env = "STOCKGATE_MAX_BACKLOG", value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000_000_000).try_map(NonZero::try_from))]
    max_backlog: Option<NonZero<u32>>,

    /// The most new orders a second that this node lets in. The rest get 429
    #[arg(long, env = "STOCKGATE_MAX_RATE", value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000_000).try_map(NonZero::try_from))]
    max_rate: Option<NonZero<u32>>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Gate {
    None,
    Lua,
    Watch,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Queue {
    None,
    Sql,
    Redis,
}

impl Flags {
    /// Parses `--redis`, and checks that the flags can work together.
    pub fn redis_address(&self, guard_needs_redis: bool) -> Result<Option<Address>> {
        if self.segments.is_some() && self.gate != Gate::Lua {
            bail!("--segments is for the Lua gate; use --gate lua, or leave it out");
        }
        if self.max_backlog.is_some() && self.queue == Queue::None {
            bail!(
                "--max-backlog is for a queue; add --queue sql or --queue redis, or leave it out"
            );
        }
        let needs_redis = |flag| bail!("{flag} needs Redis; add --redis redis://HOST:PORT");
        match &self.redis {
            Some(url) => {
                let address = Address::parse(url).map_err(|cause| anyhow!("--redis {cause}"))?;
                Ok(Some(if self.queue == Queue::Redis { address.for_queue() } else { address }))
            }
            None if self.queue == Queue::Redis => needs_redis("--queue redis"),
            None if self.gate != Gate::None => needs_redis("--gate"),
            None if guard_needs_redis => needs_redis("--guard redis-lock"),
            None => Ok(None),
        }
    }

    pub fn settings(&self, redis: Option<Redis>) -> admission::Settings {
        let gate = self.method().zip(redis.clone()).map(|(method, redis)| gate::Settings {
            redis,
            method,
            segments: self.segments.unwrap_or(NonZero::<u8>::MIN),
            timeout: gate::Settings::DEFAULT_TIMEOUT,
        });
        admission::Settings { max_rate: self.max_rate, redis, gate, queue: self.queue() }
    }

    pub fn queue(&self) -> Option<queue::Settings> {
        let kind = match self.queue {
            Queue::None => return None,
            Queue::Sql => queue::Kind::Sql,
            Queue::Redis => queue::Kind::Redis,
        };
        Some(queue::Settings {
            kind,
            max_backlog: self.max_backlog.unwrap_or(queue::Settings::DEFAULT_MAX_BACKLOG),
        })
    }

    pub fn describe(&self, redis: &Address) -> String {
        match (self.gate, self.segments) {
            (Gate::None, _) => format!("{redis}, with no gate"),
            (Gate::Lua, None) => format!("{redis}, with the lua gate"),
            (Gate::Lua, Some(segments)) => {
                format!("{redis}, with the lua gate in {segments} segments")
            }
            (Gate::Watch, _) => format!("{redis}, with the watch gate"),
        }
    }

    fn method(&self) -> Option<gate::Method> {
        match self.gate {
            Gate::None => None,
            Gate::Lua => Some(gate::Method::Lua),
            Gate::Watch => Some(gate::Method::Watch),
        }
    }
}
