//! Spares the lookup of a name that a sale has never seen, which is nearly every name in a rush.

use super::columns::SaleKey;

/// 8 MiB. After a million orders, three strangers in a hundred are looked up in vain.
const BITS: u32 = 26;

/// A bit for each name since the start. None is ever cleared, so a full sieve only stops helping.
pub(super) struct Sieve(Vec<u64>);

impl Default for Sieve {
    fn default() -> Self {
        Self(vec![0; 1 << (BITS - 6)])
    }
}

impl Sieve {
    pub fn add(&mut self, sale: SaleKey, fingerprint: i32) {
        let (word, bit) = place(sale, fingerprint);
        self.0[word] |= bit;
    }

    pub fn may_have(&self, sale: SaleKey, fingerprint: i32) -> bool {
        let (word, bit) = place(sale, fingerprint);
        self.0[word] & bit != 0
    }
}

/// With the sale, since one sale's buyers come to the next.
fn place(SaleKey(sale): SaleKey, fingerprint: i32) -> (usize, u64) {
    let index = sale.wrapping_add(fingerprint.into()).rem_euclid(1 << BITS);
    (usize::try_from(index / 64).expect("it is below 2^26"), 1 << (index % 64))
}
