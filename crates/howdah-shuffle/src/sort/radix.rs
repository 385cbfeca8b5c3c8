//! A stable radix sort of entries by their ranks.
//!
//! 1. From the top, choose digits that vary, until they should tell nearly all entries apart.
//! 2. Distribute the entries by each of those, from the lowest.
//! 3. Sort those that still tie in the same way.

use super::refine::Entry;

/// The counts of one digit fit in a core's first cache.
const DIGIT_BITS: u32 = 11;
const DIGIT_VALUES: usize = 1 << DIGIT_BITS;

/// Comparing so few takes less time than clearing and summing the counts.
const MOST_COMPARED: usize = 256;

/// Text uses only some of the values that its varying bits could have.
const SPARE_BITS: u32 = 6;

/// Sorts `entries`. `spare` has room for at least as many.
pub(super) fn sort(entries: &mut [Entry], spare: &mut [Entry]) {
    if entries.len() <= MOST_COMPARED {
        return entries.sort_by_key(|entry| entry.rank);
    }
    if entries.is_sorted_by_key(|entry| entry.rank) {
        return;
    }
    let mut varying = entries.iter().fold(0, |bits, entry| bits | (entry.rank ^ entries[0].rank));
    let (mut shifts, mut bits) = (Vec::new(), 0);
    while varying != 0 && bits < entries.len().ilog2() + SPARE_BITS {
        let shift = (varying.ilog2() + 1).saturating_sub(DIGIT_BITS);
        bits += (varying >> shift).count_ones();
        varying &= (1 << shift) - 1;
        shifts.push(shift);
    }
    let spare = &mut spare[..entries.len()];
    let (mut from, mut to) = (&mut *entries, &mut *spare);
    for &shift in shifts.iter().rev() {
        distribute(from, to, shift);
        std::mem::swap(&mut from, &mut to);
    }
    if shifts.len() % 2 == 1 {
        entries.copy_from_slice(spare);
    }
    if let Some(&lowest) = shifts.last().filter(|_| varying != 0) {
        let ties = entries.chunk_by_mut(|a, b| a.rank >> lowest == b.rank >> lowest);
        ties.filter(|ties| ties.len() > 1).for_each(|ties| sort(ties, spare));
    }
}

/// Copies `from` to `to` in the order of the digit at `shift`.
fn distribute(from: &[Entry], to: &mut [Entry], shift: u32) {
    let digit = |entry: &Entry| (entry.rank >> shift) as usize % DIGIT_VALUES;
    let mut places = [0_u32; DIGIT_VALUES];
    from.iter().for_each(|entry| places[digit(entry)] += 1);
    let mut end = 0;
    for place in &mut places {
        end += std::mem::replace(place, end);
    }
    for entry in from {
        let place = &mut places[digit(entry)];
        to[*place as usize] = *entry;
        *place += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_stable_sort_whichever_bits_vary() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..300 {
            let mask = (0..random.usize(..5)).fold(u64::MAX, |mask, _| mask & random.u64(..));
            // A few entries make the top bits vary, so that most of the others tie in them.
            let rare = random.u32(..64);
            let entry = |key_start| {
                let shift = if random.u8(..50) == 0 { 0 } else { rare };
                Entry { rank: (random.u64(..) >> shift) & mask, key_start, key_length: 0 }
            };
            let count = fastrand::Rng::with_seed(mask ^ u64::from(rare)).u32(..3000);
            let mut entries = Vec::from_iter((0..count).map(entry));
            let (mut expected, mut spare) = (entries.clone(), entries.clone());
            expected.sort_by_key(|entry| entry.rank);
            sort(&mut entries, &mut spare);
            let place = |entry: &Entry| entry.key_start;
            assert!(entries.iter().map(place).eq(expected.iter().map(place)), "{mask:x} {rare}");
        }
    }
}
