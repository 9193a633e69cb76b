//! `STOCKGATE_DATABASE=mysql://… cargo bench --bench guards`: one hot sale under each guard, on one
//! node and on several. `STOCKGATE_REDIS` adds `redis-lock`. Its sales stay, so give it a scratch database.

mod line_ups;
mod support;

use std::env;

use line_ups::{LineUp, Load, compare};
use stockgate::ledger::mysql::Guard;
use support::PLENTY;
use uuid::Uuid;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let redis = env::var("STOCKGATE_REDIS").ok();
    let mut guards = Guard::ALL.to_vec();
    guards.retain(|&guard| guard != Guard::RedisLock || redis.is_some());
    guards.sort_by_key(|&guard| guard != Guard::default());
    let node = |guard: &Guard| {
        let mut variables = vec![("STOCKGATE_GUARD", guard.as_str().to_owned())];
        variables.extend(redis.clone().map(|url| ("STOCKGATE_REDIS", url)));
        variables
    };

    let mut line_ups = vec![];
    for nodes in [1, 2, 4] {
        let alike =
            |guard: &Guard| LineUp { name: guard.as_str(), nodes: vec![node(guard); nodes] };
        line_ups.extend(guards.iter().map(alike));
    }
    line_ups.push(LineUp { name: "one of each", nodes: guards.iter().map(node).collect() });
    compare(&line_ups, Load { stock: PLENTY, name_buyer: |_| Uuid::new_v4().to_string() }).await
}
