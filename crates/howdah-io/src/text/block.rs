//! What ends a record, and the records of a block.

use memchr::{memchr, memchr2, memmem, memrchr, memrchr2};
use serde::{Deserialize, Serialize};

use super::record::line_end_length;
use super::{Record, scan};

/// What ends a record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delimiter {
    /// LF, CR or CRLF.
    LineEnd,
    /// These bytes, of which there is at least one, matched from left to right without overlap.
    Custom(Vec<u8>),
}

impl Delimiter {
    /// Whether two occurrences can overlap, so that a search from the middle may find the wrong one.
    pub(crate) fn overlaps_itself(&self) -> bool {
        let Self::Custom(mark) = self else { return false };
        (1..mark.len()).any(|shift| mark.starts_with(&mark[shift..]))
    }

    /// Where the first delimiter in `bytes` ends. A final CR counts, though an LF may follow it.
    pub(super) fn end_of_first(&self, bytes: &[u8]) -> Option<usize> {
        match self {
            Self::LineEnd => {
                memchr2(b'\n', b'\r', bytes).map(|at| at + line_end_length(&bytes[at..]))
            }
            Self::Custom(mark) => memmem::find(bytes, mark).map(|at| at + mark.len()),
        }
    }

    /// Puts the places of the delimiters in `bytes` at the front of `places`, and returns how many.
    ///
    /// Both halves of a CRLF have a place.
    fn find_all(&self, bytes: &[u8], places: &mut Vec<u32>) -> usize {
        let Self::Custom(mark) = self else { return scan::find_line_ends(bytes, places) };
        places.clear();
        places.extend(memmem::find_iter(bytes, mark).map(|at| at as u32));
        places.len()
    }

    /// Where the last certain delimiter ends, given that `bytes[..searched]` held none.
    pub(super) fn end_of_last(&self, bytes: &[u8], searched: usize) -> Option<usize> {
        match self {
            Self::LineEnd => {
                // A final CR may be half of a CRLF, so it waits for the next byte.
                let certain = bytes.strip_suffix(b"\r").unwrap_or(bytes);
                let from = searched.saturating_sub(1);
                memrchr2(b'\n', b'\r', &certain[from..]).map(|at| from + at + 1)
            }
            Self::Custom(mark) => {
                let from = searched.saturating_sub(mark.len() - 1);
                memmem::find_iter(&bytes[from..], mark).last().map(|at| from + at + mark.len())
            }
        }
    }
}

/// Whole records with their delimiters. Only the last record of a stream may lack one.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) delimiter: &'a Delimiter,
    /// The position of `bytes` in the stream.
    pub(super) offset: u64,
    /// The length of a byte order mark at the front, which belongs to no record.
    pub(super) bom_length: usize,
}

impl<'a> Block<'a> {
    /// The records and their delimiters.
    pub fn bytes(self) -> &'a [u8] {
        &self.bytes[self.bom_length..]
    }

    /// The position of those in the stream.
    pub fn start(self) -> u64 {
        self.offset + self.bom_length as u64
    }

    /// The block as it is, if every record in it ends in LF alone.
    pub fn as_lf_lines(self) -> Option<&'a [u8]> {
        let bytes = self.bytes();
        let is_lf_lines = *self.delimiter == Delimiter::LineEnd
            && bytes.ends_with(b"\n")
            && memchr(b'\r', bytes).is_none();
        is_lf_lines.then_some(bytes)
    }

    /// The records in which `find` finds something, and the number of all the others.
    ///
    /// `find` gives the place of the first find in some bytes. It gets many records at once if it
    /// can, so a find that reaches into the next record may count too.
    pub fn search(
        self,
        find: impl Fn(&[u8]) -> Option<usize>,
        places: &mut Vec<u32>,
    ) -> (Vec<Record<'a>>, usize) {
        let mut found = Vec::new();
        let Some(lines) = self.as_lf_lines().filter(|_| self.bom_length == 0) else {
            let mut others = 0;
            for record in self.records(places) {
                if find(record.bytes()).is_some() { found.push(record) } else { others += 1 }
            }
            return (found, others);
        };
        let mut next = 0;
        while let Some(at) = lines.get(next).and_then(|_| find(&lines[next..])) {
            let at = next.saturating_add(at).min(lines.len() - 1);
            let start = next + memrchr(b'\n', &lines[next..at]).map_or(0, |end| end + 1);
            let end = at + memchr(b'\n', &lines[at..]).unwrap_or_default();
            let offset = self.offset + start as u64;
            found.push(Record { padded: &lines[start..], length: end - start, offset });
            next = end + 1;
        }
        let others = memchr::memchr_iter(b'\n', lines).count() - found.len();
        (found, others)
    }

    /// The records. `places` is a buffer to reuse.
    #[inline(always)]
    pub fn records<'b>(
        self,
        places: &'b mut Vec<u32>,
    ) -> impl Iterator<Item = Record<'a>> + use<'a, 'b> {
        let bytes = self.bytes();
        let count = self.delimiter.find_all(bytes, places);
        let mut ends = places[..count].iter().map(|&place| place as usize);
        let (mut start, mut offset) = (0, self.offset);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let padded = bytes.get(start..).filter(|rest| !rest.is_empty())?;
                let end = ends.find(|&end| end >= start).unwrap_or(bytes.len());
                let record = Record { padded, length: end - start, offset };
                start = end
                    + match self.delimiter {
                        Delimiter::LineEnd => line_end_length(&bytes[end..]),
                        Delimiter::Custom(mark) => mark.len(),
                    };
                offset = self.offset + (self.bom_length + start) as u64;
                Some(record)
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_gives_the_records_that_testing_each_would() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..3000 {
            let alphabet = random.choice(["aaab\n", "ab\n\r"]).unwrap().as_bytes();
            let text =
                Vec::from_iter((0..random.usize(..30)).map(|_| *random.choice(alphabet).unwrap()));
            let wanted = random.choice(["", "b", "ab", "bb"]).unwrap().as_bytes();
            let find = |bytes: &[u8]| memmem::find(bytes, wanted);
            let block =
                Block { bytes: &text, delimiter: &Delimiter::LineEnd, offset: 7, bom_length: 0 };
            let own = |record: Record| (record.offset, record.bytes().to_vec());
            let all = Vec::from_iter(block.records(&mut Vec::new()).map(own));
            let expected =
                Vec::from_iter(all.iter().filter(|(_, own)| find(own).is_some()).cloned());
            let (found, others) = block.search(find, &mut Vec::new());
            assert_eq!(others, all.len() - expected.len(), "{text:?}");
            assert_eq!(Vec::from_iter(found.into_iter().map(own)), expected, "{text:?}");
        }
    }
}
