use super::*;
use crate::codec::{Codec, Encoder, WRITTEN};
use crate::input::tests::{Pairs, read_in_splits};
use crate::input::{Auto, InputFormat};
use crate::writable::{Kind, Kinds, PairSource, from_long};

fn write(layout: Layout, pairs: &Pairs, threads: usize, step: usize) -> Vec<u8> {
    let (mut writer, mut file) = (Box::new(SequenceWriter::new(layout, threads)), Vec::new());
    for chunk in pairs.chunks(step) {
        let mut records = Vec::new();
        chunk.iter().for_each(|(key, value)| layout.prepare(key, value, &mut records).unwrap());
        writer.write(&records, &mut file).unwrap();
    }
    writer.finish(&mut file).unwrap();
    file
}

fn layouts(kinds: Kinds) -> impl Iterator<Item = Layout> {
    let compressed = WRITTEN.into_iter().flat_map(|(codec, ..)| [(codec, false), (codec, true)]);
    compressed.chain([(Codec::Plain, false)]).map(move |(codec, has_blocks)| Layout {
        kinds,
        codec,
        has_blocks,
    })
}

#[test]
fn any_cut_of_any_layout_gives_each_record_once() {
    let mut random = fastrand::Rng::with_seed(1);
    for layout in layouts(Kinds(Kind::Long, Kind::Bytes)) {
        let value = |random: &mut fastrand::Rng| {
            format!("{:?}", [(); 4].map(|()| random.u16(..))).repeat(random.usize(..900))
        };
        let pairs: Pairs =
            (-90..90).map(|key| (from_long(key).to_vec(), value(&mut random).into())).collect();
        let file = write(layout, &pairs, 1, 1);
        assert!(file == write(layout, &pairs, 3, 50), "{layout:?}");
        for splits in [1, 2, 7, 60] {
            // Unlike `Sequence`, this format lets a split be smaller than the gap between syncs.
            let format = InputFormat::Auto(Auto(crate::text::Delimiter::LineEnd));
            let read = read_in_splits("in.gz", &file, format, file.len() as u64 / splits).unwrap();
            assert!(read == pairs, "{layout:?} in {splits}");
        }
    }
}

#[test]
fn a_file_may_hold_others() {
    let layout =
        Layout { kinds: Kinds(Kind::Null, Kind::Bytes), codec: Codec::Plain, has_blocks: false };
    let inner = write(layout, &vec![(Vec::new(), vec![7; 1000]); 400], 1, 9);
    let pairs = vec![(Vec::new(), inner); 3];
    let format = InputFormat::Sequence(View::Own);
    assert!(read_in_splits("in", &write(layout, &pairs, 1, 1), format, 1).unwrap() == pairs);
}

#[test]
fn damage_is_an_error_or_leaves_whole_records_but_never_a_panic() {
    let pairs: Pairs = vec![(b"key".to_vec(), b"\x09\x02\x01\xff".to_vec()); 3];
    let count = |file: &[u8]| -> std::io::Result<usize> {
        let mut reader = SequenceReader::new(file, View::Text)?;
        std::iter::from_fn(|| reader.next_pair().map(|pair| pair.map(|_| 1)).transpose()).sum()
    };
    for layout in layouts(Kinds(Kind::Text, Kind::TypedBytes)) {
        let file = write(layout, &pairs, 1, 1);
        // The format has no end mark, so a cut between records or after a sync cannot be seen.
        let unseen = (0..file.len()).filter(|&cut| count(&file[..cut]).is_ok()).count();
        assert_eq!(unseen, if layout.has_blocks { 2 } else { 3 }, "{layout:?}");
        let header_bits = 8 * write(layout, &Vec::new(), 1, 1).len();
        for bit in 0..8 * file.len() {
            let mut flipped = file.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(
                count(&flipped).ok().is_none_or(|count| count == 3 || bit < header_bits),
                "{layout:?} {bit}"
            );
        }
    }
}
