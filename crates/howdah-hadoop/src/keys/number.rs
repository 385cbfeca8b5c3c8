//! The order of `-n`, as bytes. It works on digits, so numbers of any length compare exactly.

use howdah_shuffle::key::{push_count, reverse};

const NEGATIVE: u8 = 0;
const NOT_NEGATIVE: u8 = 1;

/// Stands above any byte that could end the integer part.
const HAS_FRACTION: u8 = u8::MAX;

/// Appends the sort key of the number at the start of `text`.
///
/// The key is the sign, the count of integer digits, those digits, and then either the fraction or
/// the byte that ended them. Hadoop compares that byte, which is why `+5 < 0 < abc < 1 < 1e3`.
#[inline]
pub(super) fn push(key: &mut Vec<u8>, text: &[u8]) {
    let unsigned = text.strip_prefix(b"-");
    let magnitude = unsigned.unwrap_or(text);
    let zeros = magnitude.iter().take_while(|&&byte| byte == b'0').count();
    let (integer, rest) = split_digits(&magnitude[zeros..]);
    let mut fraction = rest.strip_prefix(b".").map_or(&[][..], |rest| split_digits(rest).0);
    while let [rest @ .., b'0'] = fraction {
        fraction = rest;
    }

    let is_negative = unsigned.is_some() && !(integer.is_empty() && fraction.is_empty());
    key.push(if is_negative { NEGATIVE } else { NOT_NEGATIVE });
    let start = key.len();
    push_count(key, integer.len());
    key.extend_from_slice(integer);
    if fraction.is_empty() {
        // A minus sign before no number at all, as in `-` or `-abc`, is plain zero.
        let counts = |byte: &u8| *byte != b'.' && is_negative == unsigned.is_some();
        key.push(rank(rest.first().copied().filter(counts).unwrap_or(b'0')));
    } else {
        key.push(HAS_FRACTION);
        key.extend_from_slice(fraction);
        key.push(0);
    }
    if is_negative {
        reverse(&mut key[start..]);
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// Java's signed order of bytes. The digits 1 to 9 cannot occur, which frees [`HAS_FRACTION`].
fn rank(byte: u8) -> u8 {
    (byte ^ 0x80) - u8::from(byte.cast_signed() > b'9'.cast_signed())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(text: &str) -> Vec<u8> {
        let mut key = Vec::new();
        push(&mut key, text.as_bytes());
        key
    }

    #[test]
    fn numbers_order_by_value() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut sample = || {
            let hundredths =
                random.i64(-1200..1200) * random.choice([0, 1, 10, 100, 12_345]).unwrap();
            let width = random.usize(..9);
            let text = match random.bool() {
                true => format!("{:0width$}", hundredths as f64 / 100.0),
                false => format!("{:0width$.3}", hundredths as f64 / 100.0),
            };
            (hundredths, text)
        };
        for _ in 0..50_000 {
            let (a, b) = (sample(), sample());
            assert_eq!(key(&a.1).cmp(&key(&b.1)), a.0.cmp(&b.0), "{a:?} {b:?}");
        }
    }

    #[test]
    fn other_text_orders_as_in_hadoop() {
        let long = "9".repeat(300);
        let ascending =
            ["-2", "é", " 7", "+5", "0", "abc", "\x7f", ".5", "1", "1e3", "1.5", "4x", &long];
        assert!(ascending.map(key).is_sorted_by(|a, b| a < b));
        assert_eq!(["-0", "-", "-0.0", "-abc"].map(key), ["0"; 4].map(key));
    }
}
