//! Hadoop's numbers of variable length. One from -112 to 127 is a byte. Any other is a byte that
//! gives its sign and size, and then its magnitude, highest byte first.

use std::io;

use crate::window::{Window, cut_short};

const SMALLEST_BYTE: i64 = -112;

#[inline]
pub(crate) fn size(number: i64) -> usize {
    match number {
        SMALLEST_BYTE..=127 => 1,
        _ => 2 + number.max(!number).ilog2() as usize / 8,
    }
}

#[inline]
pub(crate) fn push(out: &mut Vec<u8>, number: i64) {
    let length = size(number) - 1;
    if length == 0 {
        return out.push(number as u8);
    }
    out.push((SMALLEST_BYTE - length as i64 - if number < 0 { 8 } else { 0 }) as u8);
    out.extend(&number.max(!number).to_be_bytes()[8 - length..]);
}

/// Takes a number from the front of `bytes`, unless it is cut off.
#[inline]
pub(crate) fn take(bytes: &mut &[u8]) -> Option<i64> {
    let first = i64::from(bytes.split_off_first()?.cast_signed());
    if first >= SMALLEST_BYTE {
        return Some(first);
    }
    let code = (SMALLEST_BYTE - 1 - first) as usize;
    let magnitude =
        bytes.split_off(..code % 8 + 1)?.iter().fold(0, |sum, &byte| sum << 8 | i64::from(byte));
    Some(if code >= 8 { !magnitude } else { magnitude })
}

pub(crate) fn read(window: &mut Window<'_>) -> io::Result<i64> {
    let mut bytes = window.peek(size(i64::MAX))?;
    let before = bytes.len();
    let number = take(&mut bytes).ok_or_else(cut_short)?;
    let length = before - bytes.len();
    window.take(length).map(|_| number)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_bytes_are_hadoops() {
        for (number, bytes) in [
            (127, &[0x7f][..]),
            (-112, &[0x90]),
            (128, &[0x8f, 0x80]),
            (-113, &[0x87, 0x70]),
            (300, &[0x8e, 1, 0x2c]),
        ] {
            let mut out = Vec::new();
            super::push(&mut out, number);
            assert_eq!((&out[..], super::take(&mut &out[..])), (bytes, Some(number)));
        }
    }
}
