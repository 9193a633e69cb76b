//! Redis, as one server, a Cluster or the master of some Sentinels. Every caller but the queue can
//! go on without it.
//!
//! After one failure, calls fail at once until `recovery` has seen Redis work again. So a slow or
//! unreachable Redis costs one wait, not one for each request.

mod address;
mod advice;
mod connection;
mod diagnosis;
mod discovery;
mod fault;
mod keys;
mod lock;
mod recovery;
mod sentinel;
mod server;
mod url;

use std::sync::Arc;

pub use address::Address;
use anyhow::Context;
pub use keys::{Keyspace, Tag};
pub use lock::Lock;
use redis::{FromRedisValue, Pipeline};
use server::Server;

use crate::plumbing::IoThread;

/// Redis cannot be used now, and the log says why. The commands may have been carried out, even twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Down;

#[derive(Clone)]
pub struct Redis {
    thread: Arc<IoThread>,
    server: Arc<Server>,
}

impl Redis {
    /// Fails only for a wrong setting. An unreachable Redis must not keep a node from selling.
    pub async fn connect(address: Address) -> anyhow::Result<Self> {
        let (thread, name) = (Arc::new(IoThread::start("redis")?), address.to_string());
        let server = Arc::new(Server::new(address));
        let started = thread.run(recovery::start(server.clone())).await?;
        started.with_context(|| format!("cannot use {name}"))?;
        Ok(Self { thread, server })
    }

    pub fn is_up(&self) -> bool {
        self.server.is_up()
    }

    /// Sends the commands at once, whether or not the caller waits. All their keys must have `tag`.
    pub fn ask<T: FromRedisValue + Send + 'static>(
        &self,
        tag: &Tag,
        commands: Pipeline,
    ) -> impl Future<Output = Result<T, Down>> + use<T> {
        let (server, tag) = (self.server.clone(), tag.clone());
        let reply = self.thread.run(async move { server.ask(&tag, &commands).await });
        async { reply.await.unwrap_or(Err(Down)) }
    }

    /// Starts an optimistic transaction at once. `plan_writes` turns the replies to `read` into writes
    /// and a result. The result is `None` if `watched` changed before the writes.
    pub fn transact<R, T, F>(
        &self,
        tag: &Tag,
        watched: &str,
        read: &Pipeline,
        plan_writes: F,
    ) -> impl Future<Output = Result<Option<T>, Down>> + use<R, T, F>
    where
        R: FromRedisValue + Send + 'static,
        T: Send + 'static,
        F: FnOnce(R) -> (Pipeline, T) + Send + 'static,
    {
        let (server, tag, watched) = (self.server.clone(), tag.clone(), watched.to_owned());
        let mut begin = redis::pipe();
        begin.cmd("WATCH").arg(&watched).ignore();
        for command in read.cmd_iter() {
            begin.add_command(command.clone());
        }
        let reply = self.thread.run(async move {
            let transaction = async move |dedicated: &mut connection::Connection| {
                let (mut writes, result) = plan_writes(dedicated.query(&begin).await?);
                let only_read = writes.is_empty();
                // A Cluster finds the shard by a key, so EXISTS supplies one even when there is
                // nothing to write.
                let done: Option<()> = dedicated.query(writes.atomic().exists(&watched)).await?;
                Ok((only_read || done.is_some()).then_some(result))
            };
            server.with_dedicated(&tag, transaction).await
        });
        async { reply.await.unwrap_or(Err(Down)) }
    }
}

/// A call of a Lua script, to which the caller adds the arguments. The text goes with every call:
/// that costs little beside a batch, and no restart or failover can have lost it.
pub fn script(text: &str, keys: &[impl AsRef<str>]) -> Pipeline {
    let mut call = redis::pipe();
    call.cmd("EVAL").arg(text).arg(keys.len());
    for key in keys {
        call.arg(key.as_ref());
    }
    call
}
