//! A few lengths in a row, each in seven-bit groups. Nearly always, each fits in one byte.

/// Appends `lengths`, which are below 2³².
#[inline(always)]
pub fn push<const N: usize>(out: &mut Vec<u8>, lengths: [usize; N]) {
    if lengths.iter().fold(0, |all, length| all | length) < 0x80 {
        // `array::map` is a call in a program that is built without link-time optimization.
        let mut short = [0; N];
        short.iter_mut().zip(lengths).for_each(|(byte, length)| *byte = length as u8);
        return out.extend_from_slice(&short);
    }
    for mut length in lengths {
        while length >= 0x80 {
            out.push(length as u8 | 0x80);
            length >>= 7;
        }
        out.push(length as u8);
    }
}

/// The lengths at the front of `bytes` and what follows them, unless they are malformed.
#[inline(always)]
pub fn take<const N: usize>(mut bytes: &[u8]) -> Option<([usize; N], &[u8])> {
    let (short, rest) = bytes.split_first_chunk::<N>()?;
    let mut lengths = [0; N];
    if short.iter().fold(0, |all, byte| all | byte) < 0x80 {
        lengths.iter_mut().zip(short).for_each(|(length, &byte)| *length = byte.into());
        return Some((lengths, rest));
    }
    for length in &mut lengths {
        let (value, rest) = postcard::take_from_bytes::<u32>(bytes).ok()?;
        (*length, bytes) = (value as usize, rest);
    }
    Some((lengths, bytes))
}
