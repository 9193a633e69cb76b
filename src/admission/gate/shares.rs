//! How an item's units are divided among the segments.

use foldhash::HashMap;

use crate::domain::{Basket, Sku};

/// What each segment has left of each item.
pub(super) type Shares = HashMap<Sku, Vec<i64>>;

/// Makes the shares add up to `total`, and moves no unit between segments. Orders go on meanwhile,
/// so a moved unit could be taken in both places.
pub(super) fn adjust(shares: &mut [i64], total: i64) {
    let mut emptiest_first: Vec<_> = shares.iter_mut().collect();
    emptiest_first.sort();
    let mut missing =
        total.max(0) - emptiest_first.iter().map(|share| (**share).max(0)).sum::<i64>();
    let still_to_come = (1..=i64::try_from(emptiest_first.len()).expect("few segments")).rev();
    for (share, segments) in emptiest_first.into_iter().zip(still_to_come) {
        // The part is rounded up, so that the last units of all items land in the same segment,
        // where an order for several items can find them.
        let (had, part) = ((*share).max(0), (missing + segments - 1).div_euclid(segments));
        *share = (had + part).max(0);
        missing -= *share - had;
    }
}

/// If the segments have enough for these lines together, but none has enough alone, moves the
/// scarce items to the first segment.
pub(super) fn gather_for(shares: &mut Shares, lines: &Basket) {
    let Some(segments) = shares.values().next().map(Vec::len) else { return };
    let fits_in = |at: usize| lines.iter().all(|(sku, units)| shares[sku][at] >= units.0);
    let is_enough = lines.iter().all(|(sku, units)| shares[sku].iter().sum::<i64>() >= units.0);
    if !is_enough || (0..segments).any(fits_in) {
        return;
    }
    for (sku, units) in lines.iter() {
        if let Some(left) = shares.get_mut(sku).filter(|left| left[0] < units.0) {
            left[0] = left.iter_mut().map(std::mem::take).sum();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_add_up_and_no_unit_is_moved() {
        for (mut shares, total, expected) in [
            ([0, 0, 0], 100, [34, 33, 33]),
            ([0, 0, 0], 2, [1, 1, 0]),
            ([9, 0, 4], 13, [9, 0, 4]),
            ([9, 0, 4], 14, [9, 1, 4]),
            ([9, 0, 4], 3, [3, 0, 0]),
            ([9, 1, 8], 12, [6, 0, 6]),
            ([9, -5, 4], 13, [9, 0, 4]),
            ([9, 0, 4], -7, [0, 0, 0]),
        ] {
            adjust(&mut shares, total);
            assert_eq!(shares, expected, "to {total}");
        }
    }
}
