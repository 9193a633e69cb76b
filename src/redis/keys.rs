//! The names of keys. Each begins with `stockgate:`, and has a hash tag for Cluster.

use std::{fmt::Display, hash::Hasher, sync::Arc};

use sha2::{Digest, Sha256};
use siphasher::sip::SipHasher13;

const CLUSTER_SLOTS: u32 = 16_384;

/// The keys of one ledger.
#[derive(Clone)]
pub struct Keyspace {
    name: Arc<str>,
    hasher: SipHasher13,
}

/// Keys that share a shard, so that one script or transaction can use them all.
#[derive(Debug, Clone)]
pub struct Tag(Arc<str>);

impl Keyspace {
    pub fn of(ledger_id: &str) -> Self {
        let digest = Sha256::digest(ledger_id);
        let (secret, name) = digest.split_first_chunk().expect("a digest has 32 bytes");
        Self { name: hex::encode(&name[..6]).into(), hasher: SipHasher13::new_with_key(secret) }
    }

    /// `owner` is a sale's name, or a name that no sale can have.
    pub fn tag(&self, owner: &impl Display, purpose: &str) -> Tag {
        Tag(format!("{}:{owner}:{purpose}", self.name).into())
    }

    /// Makes tags that are spread evenly over a Cluster's slots. Two random tags would often share
    /// a shard.
    pub fn spread_tags(&self, owner: &impl Display, purpose: &str, count: u8) -> Vec<Tag> {
        let tags = (0_u32..).map(|n| self.tag(owner, &format!("{purpose}:{count}:{n}")));
        let first = self.tag(owner, purpose).slot();
        // Only every second range is used, so that two tags cannot be in adjacent slots.
        let range_of = |tag: &Tag| {
            (tag.slot() + CLUSTER_SLOTS - first) % CLUSTER_SLOTS * 2 * u32::from(count)
                / CLUSTER_SLOTS
        };
        (0..u32::from(count))
            .filter_map(|n| tags.clone().find(|tag| range_of(tag) == 2 * n))
            .collect()
    }

    /// Hashes a shop's ids, so that Redis holds no buyer's id and all entries have one size.
    pub fn fingerprint(&self, parts: &[&[u8]]) -> u64 {
        let mut hasher = self.hasher;
        for part in parts {
            hasher.write(&(part.len() as u64).to_le_bytes());
            hasher.write(part);
        }
        hasher.finish()
    }
}

impl Tag {
    pub(super) fn any() -> Self {
        Self("any".into())
    }

    pub fn key(&self, name: impl Display) -> String {
        format!("stockgate:{{{}}}:{name}", self.0)
    }

    fn slot(&self) -> u32 {
        u32::from(crc16::State::<crc16::XMODEM>::calculate(self.0.as_bytes())) % CLUSTER_SLOTS
    }
}
