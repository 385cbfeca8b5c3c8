//! Reads the text records of one split.

use std::io::Read;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::bzip2_split::Bzip2Split;
use super::{Block, BlockBuffer, Delimiter, boundary, utf16};
use crate::codec::{Bzip2Blocks, Codec, Pieces};
use crate::listing::InputFile;
use crate::progress::Metered;
use crate::split::Split;
use crate::store::OpenFile;

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

/// The records of one split, a block at a time.
pub struct TextReader {
    file: InputFile,
    /// Set if the blocks are its bytes as they are.
    verbatim: Option<Arc<dyn OpenFile>>,
    decoded: Box<dyn Read + Send>,
    buffer: BlockBuffer,
    /// Whether the first record is still to come, and belongs to the split before.
    skips_record: bool,
    pub(crate) is_utf16: bool,
    /// Where a sample of a file that cannot be cut ends, as an offset in its text.
    sample_end: Option<u64>,
}

impl TextReader {
    /// Opens `split`, which lies in `input`, to be decompressed by up to `threads`.
    ///
    /// As in Hadoop, offsets in a later split of a bzip2 file count on from the split's start.
    pub fn open(
        input: &InputFile,
        split: &Split,
        delimiter: &Delimiter,
        threads: usize,
    ) -> Result<Self> {
        let file = input.open()?;
        let stored = || Metered(file.clone().stream(split.start..input.length));
        let mut range = split.start..split.start + split.length;
        let decoded: std::io::Result<Box<dyn Read + Send>> = match input.codec {
            Codec::Plain => {
                range = boundary::owned_range(&*file, input.length, range, delimiter)
                    .with_context(|| input.unreadable())?;
                Ok(Box::new(Metered(file.clone().stream(range.clone()))))
            }
            Codec::Bzip2 => Bzip2Blocks::new(stored(), range.clone(), threads).map(|blocks| {
                let split = Bzip2Split { blocks, delimiter: delimiter.clone(), is_finished: false };
                Box::new(Pieces::new(split)) as _
            }),
            codec => codec.decode(stored(), threads),
        };
        let decoded = decoded.and_then(|text| {
            if split.start == 0 { utf16::as_utf8(text) } else { Ok((text, false)) }
        });
        let (decoded, is_utf16) = decoded.with_context(|| input.unreadable())?;
        Ok(Self {
            file: input.clone(),
            verbatim: (input.codec == Codec::Plain && !is_utf16).then_some(file),
            decoded,
            is_utf16,
            sample_end: Some(split.length).filter(|&end| {
                end < input.length && !matches!(input.codec, Codec::Plain | Codec::Bzip2)
            }),
            buffer: BlockBuffer::for_length(
                delimiter.clone(),
                range.start,
                range.end - range.start,
            ),
            skips_record: input.codec == Codec::Bzip2 && split.start > 0,
        })
    }

    /// Opens all of `input`.
    pub fn whole(input: &InputFile, delimiter: &Delimiter) -> Result<Self> {
        Self::open(input, &Split::whole(input), delimiter, 1)
    }

    /// The file that holds each block at its [start](Block::start), unless it is decoded.
    pub fn verbatim(&self) -> Option<Arc<dyn OpenFile>> {
        self.verbatim.clone()
    }

    /// The next block, which may be empty, or `None` after the last.
    pub fn next_block(&mut self) -> Result<Option<Block<'_>>> {
        if self.buffer.is_finished() || self.sample_end == Some(0) {
            return Ok(None);
        }
        let describe = || self.file.unreadable();
        let mut block = self.buffer.read(&mut self.decoded).with_context(describe)?;
        if block.offset == 0 {
            super::ensure_text(block.bytes).with_context(describe)?;
            if block.bytes.starts_with(UTF8_BOM) {
                block.bom_length = UTF8_BOM.len();
            }
        }
        if !block.bytes.is_empty() && std::mem::take(&mut self.skips_record) {
            let skipped = block.delimiter.end_of_first(block.bytes).unwrap_or(block.bytes.len());
            (block.bytes, block.offset) = (&block.bytes[skipped..], block.offset + skipped as u64);
        }
        if let Some(end) = self.sample_end.map(|end| end.saturating_sub(block.offset) as usize)
            && let Some(rest) = block.bytes.get(end..).filter(|rest| !rest.is_empty())
        {
            block.bytes =
                &block.bytes[..end + block.delimiter.end_of_first(rest).unwrap_or(rest.len())];
            self.sample_end = Some(0);
        }
        Ok(Some(block))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Location;
    use crate::input::SplitSizing;
    use crate::text::Record;

    type Records = Vec<(u64, Vec<u8>)>;

    /// The records of each split of a file that holds `text`.
    fn read(text: &[u8], delimiter: &Delimiter, size: u64) -> Vec<(Split, Records)> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let files = [InputFile::at(Location::new(&file).unwrap()).unwrap()];
        let sizing = SplitSizing {
            sample_pieces: None,
            max_size: u64::MAX,
            wanted: 1,
            min_size: size,
            block_size: size,
        };
        let read_split = |split: Split| {
            let mut reader = TextReader::open(&files[0], &split, delimiter, 1).unwrap();
            let mut records = Vec::new();
            while let Some(block) = reader.next_block().unwrap() {
                let own = |record: Record| (record.offset, record.bytes().to_vec());
                records.extend(block.records(&mut Vec::new()).map(own));
            }
            (split, records)
        };
        crate::input::cutting::by_size(&files, sizing, |_| true)
            .unwrap()
            .into_iter()
            .map(read_split)
            .collect()
    }

    /// Cuts `text` a byte at a time, at the first of `marks` that fits.
    fn model(text: &[u8], marks: &[&str]) -> Records {
        let (mut records, mut start, mut at) = (Vec::new(), 0, 0);
        while at < text.len() {
            if let Some(mark) = marks.iter().find(|mark| text[at..].starts_with(mark.as_bytes())) {
                records.push((start as u64, text[start..at].to_vec()));
                at += mark.len();
                start = at;
            } else {
                at += 1;
            }
        }
        records.extend((start < at).then(|| (start as u64, text[start..].to_vec())));
        records
    }

    #[test]
    fn any_cut_gives_the_records_of_the_whole_file() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1500 {
            let text: Vec<u8> =
                (0..random.usize(..50)).map(|_| b"aab\n\r"[random.usize(..5)]).collect();
            let custom = random.choice(["", "", "b", "ab", "aa", "aba", "aaa", "\n\n"]).unwrap();
            let (delimiter, expected) = match custom {
                "" => (Delimiter::LineEnd, model(&text, &["\r\n", "\n", "\r"])),
                mark => (Delimiter::Custom(mark.into()), model(&text, &[mark])),
            };
            let splits = read(&text, &delimiter, random.u64(1..20));
            for (split, records) in splits.iter().filter(|_| custom.is_empty()) {
                let owned = split.start + u64::from(split.start > 0)..=split.start + split.length;
                assert!(records.iter().all(|(offset, _)| owned.contains(offset)), "{text:?}");
            }
            let records: Vec<_> = splits.into_iter().flat_map(|(_, records)| records).collect();
            assert_eq!(records, expected, "{text:?} cut at {delimiter:?}");
        }
    }

    #[test]
    fn records_and_delimiters_may_straddle_reads() {
        for length in [8190, 8191, 8192, 700_000] {
            let text = [&vec![b'x'; length][..], b"\r\ny\r"].concat();
            let records = read(&text, &Delimiter::LineEnd, 1 << 20).remove(0).1;
            assert_eq!(records, model(&text, &["\r\n", "\r"]));
            let records = read(&text, &Delimiter::Custom(b"\r\ny".into()), 1 << 20).remove(0).1;
            assert_eq!(records, model(&text, &["\r\ny"]));
        }
    }

    #[test]
    fn a_byte_order_mark_is_dropped_but_counts_in_offsets() {
        let records = read(b"\xef\xbb\xbfa\nb", &Delimiter::LineEnd, 99).remove(0).1;
        assert_eq!(records, [(0, b"a".to_vec()), (5, b"b".to_vec())]);
        assert_eq!(read(UTF8_BOM, &Delimiter::LineEnd, 99).remove(0).1, []);
    }
}
