//! Hadoop's binary formats.

use std::assert_matches;
use std::io::{self, Cursor, Read};

use howdah_io::codec::{Codec, Encoder};
use howdah_io::sequence::{Layout, SequenceReader, SequenceWriter, View};
use howdah_io::writable::{Kind, Kinds, PairSource, from_long, typed_bytes};

use crate::Target;

pub(crate) const SEQUENCE_FILES: Target =
    Target { name: "sequence-files", run: sequence_file, seeds: sequence_seeds };

pub(crate) const TYPED_BYTES: Target =
    Target { name: "typed-bytes", run: typed_value, seeds: || TYPED_VALUES.map(Vec::from).into() };

/// Those of Snappy, LZ4 and bzip2.
pub(crate) const BLOCK_FRAMINGS: Target =
    Target { name: "block-framings", run: blocks, seeds: block_seeds };

const TYPED_VALUES: [&[u8]; 4] = [
    b"\x09\x02\x01\x01\x07\x03\0\0\0\x05\x04\0\0\0\0\0\0\0\x01\xff",
    b"\x08\0\0\0\x02\x07\0\0\0\x02ab\x05\x3f\x80\0\0",
    b"\x0a\0\0\0\x01\0\0\0\0\x01x\x06\x40\0\0\0\0\0\0\0",
    b"\x90\0\0\0\x03abc",
];

const FRAMED: [Codec; 3] = [Codec::Snappy, Codec::Lz4, Codec::Bzip2];

/// A real bomb only takes time.
const MOST_READ_BYTES: u64 = 4 << 20;

fn sequence_file(input: &[u8]) {
    for view in [View::Own, View::Text, View::Serialized] {
        let Ok(mut reader) = SequenceReader::new(input, view) else { continue };
        let (kinds, mut text) = (reader.kinds(), Vec::new());
        while (text.len() as u64) < MOST_READ_BYTES
            && let Ok(Some((key, value))) = reader.next_pair()
        {
            kinds.0.show(key, &mut text);
            typed_bytes::write(kinds.1, value, &mut text);
        }
    }
}

fn sequence_seeds() -> Vec<Vec<u8>> {
    let (long, text) = (&from_long(-300)[..], &b"some text, some text"[..]);
    let fields = [
        (Kind::Text, text),
        (Kind::VLong, long),
        (Kind::TypedBytes, TYPED_VALUES[0]),
        (Kind::Double, long),
        (Kind::Bytes, text),
        (Kind::Int, long),
    ];
    let mut seeds = Vec::new();
    for (index, codec) in
        [Codec::Plain, Codec::Plain, Codec::Snappy, Codec::Lz4, Codec::Deflate, Codec::Plain]
            .into_iter()
            .enumerate()
    {
        for has_blocks in [false, codec != Codec::Plain] {
            let [key, value] = [0, 1].map(|step| fields[(index + step) % fields.len()]);
            let layout = Layout { kinds: Kinds(key.0, value.0), codec, has_blocks };
            let mut records = Vec::new();
            layout.prepare(key.1, value.1, &mut records).expect("the fields are of their kinds");
            seeds.push(encode(Box::new(SequenceWriter::new(layout, 1)), &records.repeat(3)));
        }
    }
    seeds
}

fn typed_value(input: &[u8]) {
    let Ok(Some(length)) = typed_bytes::length(input) else { return };
    let (value, mut number) = (&input[..length], [0; 8]);
    assert_matches!(typed_bytes::length(&value[..length - 1]), Ok(None));
    let (kind, field) = typed_bytes::unwrap(value, &mut number);
    kind.show(field, &mut Vec::new());
    Kind::TypedBytes.show(value, &mut Vec::new());
}

/// The first byte chooses the codec.
fn blocks(input: &[u8]) {
    let Some((choice, stored)) = input.split_first() else { return };
    let decoded =
        FRAMED[usize::from(*choice) % FRAMED.len()].decode(Cursor::new(stored.to_vec()), 1);
    let _ = decoded.and_then(|own| io::copy(&mut own.take(MOST_READ_BYTES), &mut io::sink()));
}

fn block_seeds() -> Vec<Vec<u8>> {
    let seed = |(codec, choice): (Codec, u8)| {
        let stream = encode(
            codec.encoder(1).expect("it is written"),
            &b"one line, and one more\n".repeat(9),
        );
        [&[choice], &stream[..], &stream].concat()
    };
    FRAMED.into_iter().zip(0..).map(seed).collect()
}

fn encode(mut encoder: Box<dyn Encoder>, raw: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    encoder
        .write(raw, &mut file)
        .and_then(|()| encoder.finish(&mut file))
        .expect("memory can be written");
    file
}
