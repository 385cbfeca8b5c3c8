use std::io::{Read, Write};

use super::*;

/// Text, runs of all lengths, and noise.
fn sample(random: &mut fastrand::Rng, length: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let kinds = random.u8(1..=4);
    while bytes.len() < length {
        match random.u8(..kinds) {
            0 => bytes.extend([random.u8(..); 4]),
            1 => bytes.extend(format!("word{}\n", random.u8(..)).bytes()),
            2 => bytes.extend(std::iter::repeat_n(random.u8(..2), random.usize(..600))),
            _ => bytes.extend(std::iter::repeat_with(|| random.u8(..)).take(300)),
        }
    }
    bytes.truncate(length);
    bytes
}

fn encode(codec: Codec, raw: &[u8], threads: usize, step: usize) -> Vec<u8> {
    let (mut encoder, mut stored) = (codec.encoder(threads).unwrap(), Vec::new());
    raw.chunks(step).for_each(|chunk| encoder.write(chunk, &mut stored).unwrap());
    encoder.finish(&mut stored).unwrap();
    stored
}

fn read_all(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes)
}

fn decode(codec: Codec, stored: &[u8], threads: usize) -> io::Result<Vec<u8>> {
    read_all(codec.decode(io::Cursor::new(stored.to_vec()), threads)?)
}

fn xz(raw: &[u8]) -> Vec<u8> {
    read_all(liblzma::read::XzEncoder::new(raw, 0)).unwrap()
}

#[test]
fn what_is_written_reads_back_and_is_the_same_on_any_threads() {
    let mut random = fastrand::Rng::with_seed(1);
    for length in [0, 1, 5000, 890_000, 1 << 20, 2_500_000] {
        let raw = sample(&mut random, length);
        for (codec, ..) in WRITTEN {
            let stored = encode(codec, &raw, 1, 70_001);
            assert!(stored == encode(codec, &raw, 3, 1 << 22), "{codec:?} {length}");
            assert!(
                decode(codec, &stored.repeat(2), 2).unwrap() == raw.repeat(2),
                "{codec:?} {length}"
            );
            let by_another_library = match codec {
                Codec::Gzip => read_all(flate2::read::GzDecoder::new(&stored[..])),
                Codec::Deflate => read_all(flate2::read::ZlibDecoder::new(&stored[..])),
                Codec::Bzip2 => read_all(::bzip2::read::BzDecoder::new(&stored[..])),
                _ => decode(codec, &stored, 1),
            };
            assert!(by_another_library.unwrap() == raw, "{codec:?} {length}");
        }
    }
}

#[test]
fn other_writers_streams_are_read() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..12 {
        let length = random.usize(..400_000);
        let raw = sample(&mut random, length);
        let mut bzip2 = ::bzip2::write::BzEncoder::new(Vec::new(), ::bzip2::Compression::fast());
        bzip2.write_all(&raw).unwrap();
        let gzip =
            flate2::read::GzEncoder::new(&raw[..], flate2::Compression::new(random.u32(..10)));
        for (codec, stored) in [
            (Codec::Bzip2, bzip2.finish().unwrap()),
            (Codec::Gzip, read_all(gzip).unwrap()),
            (Codec::Xz, xz(&raw)),
        ] {
            assert!(
                decode(codec, &stored.repeat(2), random.usize(1..4)).unwrap() == raw.repeat(2),
                "{codec:?}"
            );
        }
    }
}

#[test]
fn a_cut_or_trailing_garbage_is_an_error() {
    let raw = sample(&mut fastrand::Rng::with_seed(3), 600);
    let written = WRITTEN.map(|(codec, ..)| (codec, encode(codec, &raw, 1, 99)));
    for (codec, stored) in written.into_iter().chain([(Codec::Xz, xz(&raw))]) {
        // To Hadoop, a file of no bytes is empty in these.
        for length in
            usize::from(matches!(codec, Codec::Snappy | Codec::Lz4 | Codec::Bzip2))..stored.len()
        {
            assert!(
                decode(codec, &stored[..length], 1 + length % 2).is_err(),
                "{codec:?} cut at {length}"
            );
        }
        assert!(decode(codec, &[&stored[..], b"some text\n"].concat(), 1).is_err(), "{codec:?}");
        assert!(decode(codec, b"plain text, under the wrong name\n", 1).is_err(), "{codec:?}");
    }
}

#[test]
fn a_flipped_bit_never_gives_other_bytes_where_there_is_a_checksum() {
    let raw = sample(&mut fastrand::Rng::with_seed(4), 400);
    for (codec, ..) in WRITTEN {
        let stored = encode(codec, &raw, 1, 99);
        for bit in 0..8 * stored.len() {
            let mut flipped = stored.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            let is_wrong = decode(codec, &flipped, 1).is_ok_and(|bytes| bytes != raw);
            assert!(!is_wrong || matches!(codec, Codec::Snappy | Codec::Lz4), "{codec:?} {bit}");
        }
    }
}

/// The table of the bytes that a block uses is stored bit for bit, so it can spell out a mark.
#[test]
fn a_false_bzip2_mark_is_passed_over() {
    let table = [0x3141_u16, 0x5926, 0x5359];
    let raw: Vec<u8> =
        (0..48).filter(|byte| table[*byte as usize / 16] << (byte % 16) >> 15 == 1).collect();
    let stored = encode(Codec::Bzip2, &raw, 1, 99);
    let mut marks = 0;
    pbz2_core::Scanner::new().scan(pbz2_core::native(), &stored, |_| marks += 1);
    assert_eq!(marks, 3);
    assert_eq!(decode(Codec::Bzip2, &stored, 2).unwrap(), raw);
    let mut later = Bzip2Blocks::new(&stored[5..], 5..stored.len() as u64, 1).unwrap();
    assert_eq!(later.next_block().unwrap(), None);
}
