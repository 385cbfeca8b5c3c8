use std::io::Write;

use super::*;
use crate::Location;
use crate::text::Delimiter;
use crate::writable::from_long;

pub(crate) type Pairs = Vec<(Vec<u8>, Vec<u8>)>;

/// The pairs of each unit of `files`, which are given by name and content.
fn read_units(
    files: &[(&str, &[u8])],
    format: InputFormat,
    cutting: Cutting,
    size: u64,
) -> Result<Vec<Pairs>> {
    let directory = tempfile::tempdir().unwrap();
    let files = files.iter().map(|(name, bytes)| {
        let location = Location::new(directory.path().join(name)).unwrap();
        std::fs::write(&location, bytes).unwrap();
        InputFile::at(location).unwrap()
    });
    let sizing = SplitSizing {
        sample_pieces: None,
        max_size: u64::MAX,
        wanted: 1,
        min_size: size,
        block_size: size,
    };
    let input = FileInput::new(files.collect(), format, cutting, sizing)?;
    let read = |unit: UnitInput| {
        let mut pairs = Vec::new();
        for reader in unit.readers() {
            reader?.for_each(|key, value| {
                pairs.push((key.to_vec(), value.to_vec()));
                Ok(())
            })?;
        }
        Ok(pairs)
    };
    input.units(1 + size as usize % 2).map(read).collect()
}

pub(crate) fn read_in_splits(
    name: &str,
    bytes: &[u8],
    format: InputFormat,
    size: u64,
) -> Result<Pairs> {
    Ok(read_units(&[(name, bytes)], format, Cutting::BySize, size)?.concat())
}

fn values(pairs: Pairs) -> Vec<String> {
    pairs.into_iter().map(|(_, value)| String::from_utf8(value).unwrap()).collect()
}

fn text(random: &mut fastrand::Rng, alphabet: &[u8], most: usize) -> Vec<u8> {
    (0..random.usize(..most)).map(|_| *random.choice(alphabet).unwrap()).collect()
}

fn bzip2(raw: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(raw).unwrap();
    encoder.finish().unwrap()
}

const LINES: InputFormat = InputFormat::Text(Delimiter::LineEnd);

#[test]
fn any_cut_of_bzip2_gives_the_records_of_its_text() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        // Streams of a few bytes put the ends of blocks everywhere.
        let blocks: Vec<_> =
            (0..random.usize(1..9)).map(|_| text(&mut random, b"aab\n\r", 6)).collect();
        let stored: Vec<u8> = blocks.iter().flat_map(|block| bzip2(block)).collect();
        let format = match random.choice(["", "", "b", "ab", "aab", "aa"]).unwrap() {
            "" => LINES,
            mark => InputFormat::Text(Delimiter::Custom(mark.into())),
        };
        let expected = values(read_in_splits("in", &blocks.concat(), format.clone(), 999).unwrap());
        let read = read_in_splits("in.bz2", &stored, format.clone(), random.u64(1..120)).unwrap();
        assert_eq!(values(read), expected, "{blocks:?} {format:?}");
    }
}

#[test]
fn some_split_of_bzip2_finds_any_damage() {
    let mut random = fastrand::Rng::with_seed(2);
    let raw: Vec<u8> = (0..450_000).map(|_| b"abcdefg\n"[random.usize(..8)]).collect();
    let stored = bzip2(&raw);
    let expected = values(read_in_splits("in", &raw, LINES, 1 << 20).unwrap());
    let units = read_units(&[("in.bz2", &stored)], LINES, Cutting::BySize, 20_000).unwrap();
    assert_eq!(units.iter().filter(|unit| !unit.is_empty()).count(), 5);
    assert!(values(units.concat()) == expected);
    for _ in 0..25 {
        let (mut flipped, at, size) =
            (stored.clone(), random.usize(..stored.len() - 5), random.u64(9000..90_000));
        flipped[at] ^= 4;
        let read = read_in_splits("in.bz2", &flipped, LINES, size);
        assert!(
            read.ok().is_none_or(|read| values(read) == expected),
            "byte {at}, splits of {size}"
        );
        assert!(read_in_splits("in.bz2", &stored[..at], LINES, size).is_err(), "cut at {at}");
    }
}

#[test]
fn splits_by_lines_have_that_many() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let (raw, lines) =
            ([&b"x"[..], &text(&mut random, b"ab\n\r", 30)].concat(), random.usize(1..4));
        let all = read_in_splits("in", &raw, LINES, 99).unwrap();
        let units = read_units(&[("in", &raw)], LINES, Cutting::ByLines(lines as u64), 99).unwrap();
        assert_eq!(units, all.chunks(lines).collect::<Vec<_>>(), "{raw:?}");
    }
    let units =
        read_units(&[("a", b"\nb\nc"), ("empty", b"")], LINES, Cutting::ByLines(1), 99).unwrap();
    assert_eq!(units.into_iter().map(values).collect::<Vec<_>>(), [vec!["", "b"], vec!["c"]]);
}

#[test]
fn combined_splits_fill_up_in_input_order() {
    let files = [("a", &b"1\n"[..]), ("b", b""), ("c", b"2\n3\n"), ("d", b"4\n5\n6\n7\n8\n9\n")];
    let units = |size| {
        let units = read_units(&files, LINES, Cutting::Combined(size), 1).unwrap();
        units.into_iter().map(|unit| values(unit).concat()).collect::<Vec<_>>()
    };
    assert_eq!(units(u64::MAX), ["123456789"]);
    assert_eq!(units(5), ["123", "456", "789"]);
    assert_eq!(units(1).concat(), "123456789");
}

#[test]
fn any_cut_gives_each_fixed_or_xml_record_once() {
    let fixed: Pairs = [(0, "abc"), (3, "d\nf"), (6, "ghi")]
        .map(|(at, text)| (from_long(at).to_vec(), text.into()))
        .into();
    let long = format!("<a>{}</a>", "x<".repeat(9000) + "y");
    let spans: Pairs =
        ["<a>1</a>", "<a>\n</ a></a>", &long].map(|span| (span.into(), Vec::new())).into();
    let document = format!("<all><a>1</a><a>\n</ a></a> <b/> {long}</all>");
    let xml = InputFormat::Xml(Xml([b"<a>".to_vec(), b"</a>".to_vec()]));
    for size in 1..12 {
        assert_eq!(
            read_in_splits("in", b"abcd\nfghi", InputFormat::FixedLength(FixedLength(3)), size)
                .unwrap(),
            fixed
        );
        assert!(
            read_in_splits("in", b"abcd\nfghi\n", InputFormat::FixedLength(FixedLength(3)), size)
                .is_err()
        );
        assert_eq!(
            read_in_splits("in", &document.as_bytes()[..32], xml.clone(), size).unwrap(),
            spans[..2]
        );
        assert!(
            read_in_splits("in", document.as_bytes(), xml.clone(), 999 * size).unwrap() == spans
        );
        assert!(read_in_splits("in", &document.as_bytes()[..40], xml.clone(), size).is_err());
    }
    assert!(read_in_splits("in.bz2", &bzip2(document.as_bytes()), xml, 9).unwrap() == spans);
}
