//! Looks at 64 bytes at once, and answers with a bit for each.

use wide::u8x16;

/// The bytes examined at once.
pub(super) const LANES: usize = 64;

/// The bytes of `chunk` for which `test` gives all ones.
#[inline(always)]
pub(super) fn mask(chunk: &[u8; LANES], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let quarters = chunk.as_chunks::<16>().0.iter().enumerate();
    quarters.fold(0, |mask, (index, &bytes)| {
        mask | u64::from(test(u8x16::from_array(bytes)).to_bitmask()) << (16 * index)
    })
}

/// The same for the start of `bytes`. If they are too few, zeros follow them.
#[inline(always)]
pub(super) fn leading_mask(bytes: &[u8], test: impl Fn(u8x16) -> u8x16) -> u64 {
    match bytes.first_chunk() {
        Some(chunk) => mask(chunk, test),
        None => mask(&padded(bytes, 0), test),
    }
}

/// `bytes`, which are at most a chunk, filled up with `filler`.
#[cold]
pub(super) fn padded(bytes: &[u8], filler: u8) -> [u8; LANES] {
    let mut chunk = [filler; LANES];
    chunk[..bytes.len()].copy_from_slice(bytes);
    chunk
}

#[inline(always)]
pub(super) fn equals(wanted: u8) -> impl Fn(u8x16) -> u8x16 {
    move |bytes| bytes.simd_eq(u8x16::splat(wanted))
}

#[inline(always)]
pub(super) fn is_line_end(bytes: u8x16) -> u8x16 {
    equals(b'\n')(bytes) | equals(b'\r')(bytes)
}

/// A space, or one of the five control characters from tab to CR.
#[inline(always)]
pub(super) fn is_blank(bytes: u8x16) -> u8x16 {
    let from_tab = bytes - u8x16::splat(b'\t');
    equals(b' ')(bytes) | from_tab.min(u8x16::splat(b'\r' - b'\t')).simd_eq(from_tab)
}

/// Puts the places of the line ends in `bytes` at the front of `places`, and returns how many.
pub(super) fn find_line_ends(bytes: &[u8], places: &mut Vec<u32>) -> usize {
    // Room for the most that there can be. Pages that are never written cost nothing.
    if places.len() < bytes.len() + LANES {
        *places = vec![0; (bytes.len() + LANES).next_power_of_two()];
    }
    let (chunks, rest) = bytes.as_chunks::<LANES>();
    let mut count = 0;
    for (index, chunk) in chunks.iter().enumerate() {
        count += list(mask(chunk, is_line_end), index * LANES, &mut places[count..]);
    }
    count + list(leading_mask(rest, is_line_end), bytes.len() - rest.len(), &mut places[count..])
}

/// Puts the places of the bits of `mask` at the front of `places`, and returns how many.
#[inline(always)]
fn list(mut mask: u64, base: usize, places: &mut [u32]) -> usize {
    let places = &mut places[..LANES];
    // The first is written even if there is none, so that long lines leave nothing to predict.
    places[0] = base as u32 + mask.trailing_zeros();
    let mut count = usize::from(mask != 0);
    mask &= mask.wrapping_sub(1);
    while mask != 0 {
        for _ in 0..3 {
            places[count % LANES] = base as u32 + mask.trailing_zeros();
            count += usize::from(mask != 0);
            mask &= mask.wrapping_sub(1);
        }
    }
    count
}
