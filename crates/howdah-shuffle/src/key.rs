//! Builds keys of several parts, such that byte order is the order of the parts.
//!
//! Every encoding here is prefix-free, so parts can be joined, and [reversed](reverse) one by one.

use std::borrow::Cow;

use wide::u8x16;

/// Appends `bytes`, ordered as unsigned bytes with a prefix first. Returns whether they
/// stand in the key unchanged.
///
/// A zero ends the part. To make room for it, 0 is written as `1 1` and 1 as `1 2`.
#[inline]
pub fn push_bytes(key: &mut Vec<u8>, mut bytes: &[u8]) -> bool {
    let length = bytes.len();
    while let Some(at) = find_mark(bytes, 0) {
        key.extend_from_slice(&bytes[..at]);
        key.extend_from_slice(&[1, bytes[at] + 1]);
        bytes = &bytes[at + 1..];
    }
    key.extend_from_slice(bytes);
    key.push(0);
    bytes.len() == length
}

/// Takes a part that [`push_bytes`] wrote from the front of `key`, unless it is cut off.
///
/// `mask` is `0xff` if the part has been [reversed](reverse), and else 0.
#[inline(always)]
pub fn take_bytes<'a>(key: &mut &'a [u8], mask: u8) -> Option<Cow<'a, [u8]>> {
    match key.split_at(find_mark(key, mask)?) {
        (plain, [0, rest @ ..]) if mask == 0 => {
            *key = rest;
            Some(plain.into())
        }
        _ => take_changed_bytes(key, mask).map(Cow::Owned),
    }
}

/// The same for a part that is reversed, or has escapes.
fn take_changed_bytes(key: &mut &[u8], mask: u8) -> Option<Vec<u8>> {
    let mut bytes = key.split_off(..=memchr::memchr(mask, key)?)?.split_last()?.1.to_vec();
    // Encoded numbers are full of escapes, in no order that a branch could learn.
    let (mut length, mut is_escaped) = (0, false);
    for at in 0..bytes.len() {
        let byte = bytes[at] ^ mask;
        bytes[length] = byte.wrapping_sub(is_escaped.into());
        is_escaped = !is_escaped & (byte == 1);
        length += usize::from(!is_escaped);
    }
    bytes.truncate(length);
    (!is_escaped).then_some(bytes)
}

/// The first byte that is 0 or 1 under `mask`. Most parts end sooner than a call of memchr pays.
#[inline(always)]
fn find_mark(bytes: &[u8], mask: u8) -> Option<usize> {
    let Some((head, rest)) = bytes.split_first_chunk::<16>() else {
        return bytes.iter().position(|byte| byte ^ mask <= 1);
    };
    let marks = (u8x16::from_array(*head) | u8x16::splat(1)).simd_eq(u8x16::splat(mask | 1));
    match marks.to_bitmask() {
        0 => memchr::memchr2(mask, 1 ^ mask, rest).map(|at| head.len() + at),
        marks => Some(marks.trailing_zeros() as usize),
    }
}

/// Appends `count`, in one byte if it is small.
#[inline]
pub fn push_count(key: &mut Vec<u8>, count: usize) {
    match u8::try_from(count) {
        Ok(small) if small < u8::MAX => key.push(small),
        _ => {
            key.push(u8::MAX);
            key.extend_from_slice(&(count as u64).to_be_bytes());
        }
    }
}

/// Turns an encoded part from ascending to descending.
#[inline]
pub fn reverse(part: &mut [u8]) {
    for byte in part {
        *byte = !*byte;
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use super::*;

    #[test]
    fn bytes_read_back_wherever_their_marks_lie() {
        let mut random = fastrand::Rng::with_seed(10);
        for _ in 0..5000 {
            let length = random.usize(..40);
            let mut byte = |_| {
                if random.u8(..20) == 0 {
                    random.u8(..2)
                } else {
                    [2, 3, 254, 255][random.usize(..4)]
                }
            };
            let bytes: Vec<u8> = (0..length).map(&mut byte).collect();
            let (mut key, mask) = (Vec::new(), [0, 0xff][length % 2]);
            push_bytes(&mut key, &bytes);
            key.iter_mut().for_each(|byte| *byte ^= mask);
            key.extend((0..length / 2).map(byte));
            let mut rest = &key[..];
            assert_eq!(take_bytes(&mut rest, mask).unwrap(), bytes);
            assert_eq!(rest.len(), length / 2);
        }
    }

    #[test]
    fn byte_order_is_the_order_of_the_parts() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut sample = || {
            let mut text = || -> Vec<u8> {
                (0..random.usize(..3)).map(|_| [0, 1, 2, 255][random.usize(..4)]).collect()
            };
            let parts = (text(), Reverse(text()), [0, 254, 255, 256, 1 << 40][random.usize(..5)]);
            let mut key = Vec::new();
            push_bytes(&mut key, &parts.0);
            let second = key.len();
            push_bytes(&mut key, &parts.1.0);
            reverse(&mut key[second..]);
            push_count(&mut key, parts.2);
            (parts, key)
        };
        for _ in 0..20_000 {
            let (a, b) = (sample(), sample());
            assert_eq!(a.1.cmp(&b.1), a.0.cmp(&b.0), "{a:?} {b:?}");
        }
    }
}
