//! Permissions, as `-chmod` takes them and `-ls` shows them.

const STICKY: u32 = 0o1000;
const RUN_BITS: u32 = 0o111;

/// `mode` as in `rwxr-xr-t`.
pub(super) fn letters(mode: u32) -> String {
    let letter = |(index, letter): (usize, char)| match (
        mode & (0o400_u32 >> index) != 0,
        index == 8 && mode & STICKY != 0,
    ) {
        (true, true) => 't',
        (false, true) => 'T',
        (true, false) => letter,
        (false, false) => '-',
    };
    "rwxrwxrwx".chars().enumerate().map(letter).collect()
}

/// What `spec`, such as `755` or `u+x,go=r`, makes of `mode`. It is `None` if that is no mode.
pub(super) fn apply(spec: &str, mut mode: u32, is_directory: bool) -> Option<u32> {
    if let Ok(octal) = u32::from_str_radix(spec, 8) {
        return (spec.len() >= 3 && octal <= 0o1777).then_some(octal);
    }
    let may_run = is_directory || mode & RUN_BITS != 0;
    for clause in spec.split(',').map(str::trim) {
        let (who, rest) = clause.split_at(clause.find(['+', '-', '='])?);
        let union = |letters: &str, bits: &dyn Fn(char) -> Option<u32>| {
            letters.chars().try_fold(0, |all, letter| Some(all | bits(letter)?))
        };
        let masks = [0o700, 0o070, 0o007 | STICKY, 0o777 | STICKY];
        let mask = union(if who.is_empty() { "a" } else { who }, &|letter| {
            Some(masks["ugoa".find(letter)?])
        })?;
        let rights = [0o444, 0o222, RUN_BITS, if may_run { RUN_BITS } else { 0 }, STICKY];
        let bits = mask & union(&rest[1..], &|letter| Some(rights["rwxXt".find(letter)?]))?;
        mode = match &rest[..1] {
            "+" => mode | bits,
            "-" => mode & !bits,
            _ => mode & !mask | bits,
        };
    }
    Some(mode)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_are_octal_or_letters() {
        for (spec, expected) in [
            ("750", "rwxr-x---"),
            ("1776", "rwxrwxrwT"),
            ("u+x,go=w", "rwx-w--w-"),
            ("-r", "-w-------"),
            ("a+X", "rw-r--r--"),
            ("+xt", "rwxr-xr-t"),
        ] {
            assert_eq!(letters(apply(spec, 0o644, false).unwrap()), expected, "{spec}");
        }
        assert_eq!(apply("g+X", 0o600, true), Some(0o610));
        assert_eq!(
            ["", "75", "4755", "u", "z+r", "u+q", "u+r,"].map(|spec| apply(spec, 0, false)),
            [None; 7]
        );
    }
}
