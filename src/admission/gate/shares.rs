//! How an item's units are divided among the segments.

/// Changes the shares as little as it can, so that they add up to `total`. Orders go on meanwhile,
/// and a unit that was moved could be taken in both places.
pub(super) fn adjust(shares: &mut [i64], total: i64) {
    let mut emptiest_first: Vec<_> = shares.iter_mut().collect();
    emptiest_first.sort();
    let mut missing =
        total.max(0) - emptiest_first.iter().map(|share| (**share).max(0)).sum::<i64>();
    let still_to_come = (1..=i64::try_from(emptiest_first.len()).expect("few segments")).rev();
    for (share, segments) in emptiest_first.into_iter().zip(still_to_come) {
        // Rounded up, so that a few units of each item land together, where a cart can find them.
        let (had, part) = ((*share).max(0), (missing + segments - 1).div_euclid(segments));
        *share = (had + part).max(0);
        missing -= *share - had;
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
