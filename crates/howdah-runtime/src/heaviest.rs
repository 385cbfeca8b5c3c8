//! The few keys that have the most records.

use xxhash_rust::xxh3::xxh3_64;

pub(crate) const KEYS: usize = 5;

/// Those seen so far. It costs one comparison for a key that is not among them.
#[derive(Default)]
pub struct Heaviest {
    /// The heaviest first.
    keys: Vec<Key>,
    /// What a key has to beat.
    floor: u64,
}

struct Key {
    /// Long keys that differ may have one name, which is only their beginning.
    hash: u64,
    name: String,
    records: u64,
}

impl Heaviest {
    /// Adds `records` of `key`, which users know by its `name`. Several parts of one group add up.
    #[inline(always)]
    pub fn offer(&mut self, records: u64, key: &[u8], name: impl FnOnce() -> String) {
        if records > self.floor {
            self.insert(Key { hash: xxh3_64(key), name: name(), records });
        }
    }

    /// Adds all of `other`.
    pub fn absorb(&mut self, other: Self) {
        other.keys.into_iter().for_each(|key| self.insert(key));
    }

    pub(crate) fn into_list(self) -> Vec<(String, u64)> {
        self.keys.into_iter().map(|key| (key.name, key.records)).collect()
    }

    #[cold]
    fn insert(&mut self, key: Key) {
        match self.keys.iter_mut().find(|own| own.hash == key.hash) {
            Some(own) => own.records += key.records,
            None => self.keys.push(key),
        }
        self.keys.sort_by_key(|own| std::cmp::Reverse(own.records));
        self.keys.truncate(KEYS);
        self.floor = self.keys.get(KEYS - 1).map_or(0, |own| own.records);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_of_one_name_stay_apart_and_most_need_none() {
        let (mut heaviest, mut named) = (Heaviest::default(), 0);
        for key in [0].into_iter().chain(0..=u8::MAX) {
            heaviest.offer(1, &[key], || {
                named += 1;
                "long…".to_owned()
            });
        }
        let counts: Vec<_> = heaviest.into_list().into_iter().map(|own| own.1).collect();
        assert_eq!((counts, named), (vec![2, 1, 1, 1, 1], KEYS + 1));
    }
}
