//! Whole numbers of any width in as few bytes as they need, and in their order.

/// A first byte from here up says how many more follow.
const LONG: u8 = 0xf0;

/// A signed number has a first byte below this if it is too far below zero for one byte.
const LEAST_SHORT: u8 = !LONG + 1;

const SIGN: u8 = 0x80;

#[inline(always)]
pub(super) fn push_unsigned(out: &mut Vec<u8>, number: u128) {
    match u8::try_from(number) {
        Ok(small) if small < LONG => out.push(small),
        _ => push_long(out, number, 0),
    }
}

#[inline(always)]
pub(super) fn push_signed(out: &mut Vec<u8>, number: i128) {
    match i8::try_from(number).map(|small| small.cast_unsigned() ^ SIGN) {
        Ok(byte @ LEAST_SHORT..LONG) => out.push(byte),
        _ if number < 0 => push_long(out, !number.cast_unsigned(), 0xff),
        _ => push_long(out, number.cast_unsigned(), 0),
    }
}

#[inline(always)]
fn push_long(out: &mut Vec<u8>, magnitude: u128, mask: u8) {
    let unused = magnitude.leading_zeros() as usize / 8;
    out.push((LONG + 15 - unused as u8) ^ mask);
    let end = out.len() + 16 - unused;
    let digits = (magnitude << (8 * unused)) ^ u128::from_ne_bytes([mask; 16]);
    out.extend_from_slice(&digits.to_be_bytes());
    out.truncate(end);
}

/// `mask` is `0xff` if the bytes have been reversed, and else 0.
#[inline(always)]
pub(super) fn take_unsigned(bytes: &mut &[u8], mask: u8) -> Option<u128> {
    match bytes.split_off_first()? ^ mask {
        small @ ..LONG => Some(small.into()),
        first => take_long(bytes, first, mask),
    }
}

#[inline(always)]
pub(super) fn take_signed(bytes: &mut &[u8], mask: u8) -> Option<i128> {
    match bytes.split_off_first()? ^ mask {
        first @ ..LEAST_SHORT => {
            take_long(bytes, !first, !mask).map(|magnitude| !magnitude.cast_signed())
        }
        small @ LEAST_SHORT..LONG => Some((small ^ SIGN).cast_signed().into()),
        first => take_long(bytes, first, mask).map(u128::cast_signed),
    }
}

#[inline(always)]
fn take_long(bytes: &mut &[u8], first: u8, mask: u8) -> Option<u128> {
    let digits = bytes.split_off(..usize::from(first - LONG) + 1)?;
    Some(digits.iter().fold(0, |number, digit| number << 8 | u128::from(digit ^ mask)))
}
