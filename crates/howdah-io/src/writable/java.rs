//! Values as Java prints and orders them.

use std::cmp::Ordering;
use std::fmt::LowerExp;

/// Appends a whole number.
#[inline]
pub fn push_long(out: &mut Vec<u8>, number: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// Appends a float or a double: `3.0`, `0.001`, `1.0E7`, `5.0E-4`.
pub fn push_float(out: &mut Vec<u8>, number: impl LowerExp) {
    let shortest = format!("{number:e}");
    // Java prints two digits at least, and the nearest two.
    let text = if shortest.contains('.') { shortest } else { format!("{number:.1e}") };
    let Some((mantissa, exponent)) = text.split_once('e') else {
        return out.extend(text.replace("inf", "Infinity").bytes());
    };
    let (sign, mantissa) = mantissa.split_at(usize::from(mantissa.starts_with('-')));
    let digits = mantissa.replace('.', "");
    let text = match exponent.parse::<i32>().unwrap_or_default() {
        exponent @ -3..0 => {
            format!("0.{}{}", "0".repeat((-1 - exponent) as usize), digits.trim_end_matches('0'))
        }
        exponent @ 0..7 => {
            let whole = exponent as usize + 1;
            let digits = format!("{digits:0<0$}", whole + 1);
            format!("{}.{}", &digits[..whole], &digits[whole..])
        }
        exponent => format!("{mantissa}E{exponent}"),
    };
    out.extend(sign.bytes().chain(text.bytes()));
}

/// Appends two hexadecimal digits for each byte, with `between` the bytes.
#[inline(always)]
pub(super) fn push_hex(out: &mut Vec<u8>, bytes: &[u8], between: &[u8]) {
    let (start, step) = (out.len(), 2 + between.len());
    out.resize(start + step * bytes.len(), 0);
    for (cell, byte) in out[start..].chunks_exact_mut(step).zip(bytes) {
        let digit = |value: u8| b"0123456789abcdef"[usize::from(value)];
        cell[..2].copy_from_slice(&[digit(byte >> 4), digit(byte & 15)]);
        cell[2..].copy_from_slice(between);
    }
    out.truncate(start.max(out.len().saturating_sub(between.len())));
}

/// Orders UTF-8 text by its UTF-16 units, in which U+E000 to U+FFFF come after all that is higher.
pub fn compare_strings(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |&byte: &u8| u16::from(byte) + if matches!(byte, 0xee | 0xef) { 0x100 } else { 0 };
    a.iter().map(rank).cmp(b.iter().map(rank))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(number: impl LowerExp) -> String {
        let mut out = Vec::new();
        push_float(&mut out, number);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn floats_are_printed_as_java_prints_them() {
        let texts = "0.0 -0.0 3.0 100.0 -12.5 0.001 0.0105 9.99E-4 9999999.0 1.0E7 1.2345E10 4.9E-324 \
                     0.30000000000000004 NaN Infinity -Infinity";
        for text in texts.split(' ') {
            assert_eq!(shown(text.parse::<f64>().unwrap()), text);
        }
        assert_eq!([0.1_f32, 1e10, 1e-45].map(shown), ["0.1", "1.0E10", "1.4E-45"]);
    }
}
