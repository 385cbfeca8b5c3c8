//! Small operations on byte strings that the hot loops share.

use wide::u8x16;

/// Spare bytes at the end of a buffer, so that loads and short copies need no exact length.
pub(crate) const PADDING: usize = 32;

/// The number of leading bytes that `a` and `b` have in common, up to `most`.
///
/// Both have at least `most` bytes. It is faster if they go on, as they do in a padded buffer.
#[inline(always)]
pub(crate) fn common_prefix(a: &[u8], b: &[u8], most: usize) -> usize {
    let mut shared = 0;
    while let (Some(a), Some(b)) = (a[shared..].first_chunk::<16>(), b[shared..].first_chunk()) {
        let equal = u8x16::from_array(*a).simd_eq(u8x16::from_array(*b)).to_bitmask();
        shared += equal.trailing_ones() as usize;
        if equal != 0xffff || shared >= most {
            return shared.min(most);
        }
    }
    shared + a[shared..most].iter().zip(&b[shared..most]).take_while(|(a, b)| a == b).count()
}

/// Appends `source[..count]`. A copy of fixed size is two moves, where any other is a call.
#[inline(always)]
pub(crate) fn append(out: &mut Vec<u8>, source: &[u8], count: usize) {
    match source.first_chunk::<PADDING>() {
        Some(bytes) if count <= PADDING => {
            let end = out.len() + count;
            out.extend_from_slice(bytes);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&source[..count]),
    }
}

/// The first `count` bytes of `padded` in the top of a word, so that words compare as they do.
///
/// `count` is below 8, and `padded` has at least 8 bytes, which makes this one load and a mask.
#[inline]
pub(crate) fn leading_word(padded: &[u8], count: usize) -> u64 {
    let word = u64::from_be_bytes(*padded.first_chunk().expect("the buffer is padded"));
    word & !(u64::MAX >> (8 * count))
}

/// Asks for the cache line that holds the start of `items[at]`, without waiting for it.
#[inline]
#[allow(unsafe_code)]
pub(crate) fn prefetch<T>(items: &[T], at: usize) {
    let address = items.as_ptr().wrapping_add(at);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault on any address, and every x86-64 processor has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    let _ = address;
}
