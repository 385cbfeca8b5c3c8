//! Reads the text records of one split.

use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result, ensure};

use super::{Block, BlockBuffer, Delimiter, boundary};
use crate::listing::InputFile;
use crate::split::Split;
use crate::{Location, codec};

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

/// The records of one split, a block at a time.
pub struct TextReader {
    location: Location,
    decoded: Box<dyn Read + Send>,
    buffer: BlockBuffer,
    stored_bytes: u64,
}

impl TextReader {
    /// Opens `split`, which lies in `input`.
    pub fn open(input: &InputFile, split: &Split, delimiter: &Delimiter) -> Result<Self> {
        let mut file = fs_err::File::open(&*input.location)?;
        ensure!(
            file.metadata()?.len() >= input.length,
            "input {} has shrunk since the job started; run the job again",
            input.location
        );
        let edges = split.start..split.start + split.length;
        let range = boundary::owned_range(&file, input.length, edges, delimiter)?;
        file.seek(SeekFrom::Start(range.start))?;
        let stored_bytes = range.end - range.start;
        Ok(Self {
            location: input.location.clone(),
            decoded: input.codec.decode(file.into_file().take(stored_bytes)),
            buffer: BlockBuffer::new(delimiter.clone(), range.start),
            stored_bytes,
        })
    }

    /// Opens all of `input`.
    pub fn whole(input: &InputFile, delimiter: &Delimiter) -> Result<Self> {
        Self::open(input, &Split { file: 0, start: 0, length: input.length, number: 0 }, delimiter)
    }

    /// The next block, which may be empty, or `None` after the last.
    pub fn next_block(&mut self) -> Result<Option<Block<'_>>> {
        if self.buffer.is_finished() {
            return Ok(None);
        }
        let describe = || format!("cannot read input {}", self.location);
        let mut block = self.buffer.read(&mut self.decoded).with_context(describe)?;
        if block.offset == 0 {
            codec::ensure_text(block.bytes).with_context(describe)?;
            if block.bytes.starts_with(UTF8_BOM) {
                block.bom_length = UTF8_BOM.len();
            }
        }
        Ok(Some(block))
    }

    /// What ends a record.
    pub fn delimiter(&self) -> &Delimiter {
        &self.buffer.delimiter
    }

    /// The number of bytes that the split's records take up in the file.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::Codec;
    use crate::split::{self, SplitSizing};
    use crate::text::Record;

    type Records = Vec<(u64, Vec<u8>)>;

    /// The records of each split of a file that holds `text`.
    fn read(text: &[u8], delimiter: &Delimiter, size: u64) -> Vec<(Split, Records)> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let location = Location::new(&file).unwrap();
        let files = [InputFile { location, length: text.len() as u64, codec: Codec::Plain }];
        let sizing = SplitSizing { wanted: 1, min_size: size, block_size: size };
        let read_split = |split: Split| {
            let mut reader = TextReader::open(&files[0], &split, delimiter).unwrap();
            let mut records = Vec::new();
            while let Some(block) = reader.next_block().unwrap() {
                let own = |record: Record| (record.offset, record.bytes().to_vec());
                records.extend(block.records(&mut Vec::new()).map(own));
            }
            (split, records)
        };
        split::cut(&files, sizing).unwrap().into_iter().map(read_split).collect()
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
