//! A lock that the server frees when its node dies or falls silent.

use super::{fault::Result, link::Link};

/// Dropping it closes its connection, which frees it too.
pub(super) struct NamedLock {
    pub link: Link,
    name: String,
}

impl NamedLock {
    pub async fn try_acquire(mut link: Link, purpose: &str) -> Result<Option<Self>> {
        let name = lock_name(purpose);
        link.may_hold_lock = true;
        let mut got = link.query(format!("SELECT GET_LOCK({name}, 0)")).await?.row()?;
        link.may_hold_lock = got.optional()? == Some(1_u8);
        Ok(link.may_hold_lock.then_some(Self { link, name }))
    }

    pub async fn release(mut self) -> Result<()> {
        self.link.query(format!("DO RELEASE_LOCK({})", self.name)).await?;
        self.link.may_hold_lock = false;
        Ok(())
    }
}

/// For `GET_LOCK`, whose names are short, and shared by every database of the server.
pub(super) fn lock_name(purpose: &str) -> String {
    format!("CONCAT('stockgate:', LEFT(SHA2(CONCAT(DATABASE(), '{purpose}'), 256), 48))")
}
