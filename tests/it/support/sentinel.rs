//! A real Redis master with one replica, and the Sentinels that watch them.

use super::{
    eventually,
    redis::{Servers, Shape, Shard},
    tls::Certificates,
};

pub struct Sentinels {
    /// The first master, and then its replica. Both have append-only files.
    pub redis: Servers,
    pub sentinels: Vec<Shard>,
}

impl Sentinels {
    pub fn start(count: usize, tls: Option<&Certificates>) -> Self {
        let settings = "--appendonly yes --repl-diskless-sync no";
        let master = Shard::start(Shape::Single, tls, settings);
        let follow = format!("{settings} --replicaof 127.0.0.1 {}", master.port);
        let replica = Shard::start(Shape::Single, tls, &follow);
        eventually(|| replica.run::<String>("INFO replication").contains("master_link_status:up"));

        let configuration = format!(
            "sentinel monitor shop 127.0.0.1 {} {}
             sentinel down-after-milliseconds shop 2000
             sentinel failover-timeout shop 5000",
            master.port,
            count / 2 + 1
        );
        let sentinels: Vec<_> =
            (0..count).map(|_| Shard::start_sentinel(tls, &configuration)).collect();
        for sentinel in &sentinels {
            let field = |command, name| {
                let words: Vec<Vec<String>> = sentinel.run(command);
                let pair = words.first()?.chunks(2).find(|pair| pair[0] == name)?;
                Some(pair[1].clone())
            };
            eventually(|| {
                field("SENTINEL MASTERS", "num-other-sentinels") == Some((count - 1).to_string())
                    && field("SENTINEL REPLICAS shop", "master-link-status") == Some("ok".into())
            });
        }
        Self { redis: Servers { shape: Shape::Single, shards: vec![master, replica] }, sentinels }
    }

    pub fn url(&self) -> String {
        let hosts = self.sentinels.iter().map(|sentinel| format!("127.0.0.1:{}", sentinel.port));
        format!("redis+sentinel://{}/shop", hosts.collect::<Vec<_>>().join(","))
    }
}
