//! Spares the lookup of an id that a sale has never seen, which is nearly every id in a rush.

/// 8 MiB. After a million orders, three new ids in a hundred are looked up in vain.
const BITS: u32 = 26;

/// Has one bit for each id since the start. No bit is ever cleared, so a full filter only stops helping.
pub(super) struct BloomFilter(Vec<u64>);

impl Default for BloomFilter {
    fn default() -> Self {
        Self(vec![0; 1 << (BITS - 6)])
    }
}

impl BloomFilter {
    pub fn add(&mut self, sale: i64, fingerprint: i32) {
        let (word, bit) = position(sale, fingerprint);
        self.0[word] |= bit;
    }

    pub fn may_have(&self, sale: i64, fingerprint: i32) -> bool {
        let (word, bit) = position(sale, fingerprint);
        self.0[word] & bit != 0
    }
}

/// The position depends on the sale too, since one sale's buyers come to the next.
fn position(sale: i64, fingerprint: i32) -> (usize, u64) {
    let index = sale.wrapping_add(fingerprint.into()).rem_euclid(1 << BITS);
    (usize::try_from(index / 64).expect("it is below 2^26"), 1 << (index % 64))
}
