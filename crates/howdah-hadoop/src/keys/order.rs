//! `KeyFieldBasedComparator`, as an encoding of keys instead of a comparison of them.

use howdah_shuffle::key::{push_bytes, reverse};
use serde::{Deserialize, Serialize};

use super::{KeyFields, number};

/// An order of keys by some of their fields. Keys that tie stay in input order.
#[derive(Serialize, Deserialize)]
pub(crate) struct KeyOrder(pub(crate) KeyFields);

impl KeyOrder {
    /// Replaces `sort_key` with bytes that sort as the comparator would sort `key`.
    #[inline]
    pub(crate) fn encode(&self, key: &[u8], sort_key: &mut Vec<u8>) {
        sort_key.clear();
        for spec in &self.0.specs {
            let start = sort_key.len();
            let range = self.0.range(key, spec);
            // A key that lacks the range comes first.
            sort_key.push(range.is_some().into());
            match range {
                None => {}
                // Hadoop reads one byte even of an empty range.
                Some(range) if spec.numeric => {
                    number::push(sort_key, &key[range.start..range.end.max(range.start + 1)]);
                }
                Some(range) => push_bytes(sort_key, &key[range]),
            }
            if spec.reverse {
                reverse(&mut sort_key[start..]);
            }
        }
    }
}
