//! Small operations on byte strings that the hot loops share.

/// The number of leading bytes that `a` and `b` have in common.
#[inline]
pub(crate) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut shared = 0;
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return shared + difference.trailing_zeros() as usize / 8;
        }
        shared += 8;
    }
    shared + a[shared..].iter().zip(&b[shared..]).take_while(|(a, b)| a == b).count()
}

/// The first `count` bytes of `padded` in the top of a word, so that words compare as they do.
///
/// `count` is below 8, and `padded` has at least 8 bytes, which makes this one load and a mask.
#[inline]
pub(crate) fn leading_word(padded: &[u8], count: usize) -> u64 {
    let word = u64::from_be_bytes(*padded.first_chunk().expect("the buffer is padded"));
    word & !(u64::MAX >> (8 * count))
}

/// Asks for the cache line that holds `bytes[at]`, without waiting for it.
#[inline]
#[allow(unsafe_code)]
pub(crate) fn prefetch(bytes: &[u8], at: usize) {
    let address = bytes.as_ptr().wrapping_add(at);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault on any address, and every x86-64 processor has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    let _ = address;
}
