//! The few keys that have the most records.

const KEYS: usize = 5;

/// Those seen so far. It costs one comparison for a key that is not among them.
#[derive(Default)]
pub struct Heaviest {
    /// The heaviest first.
    keys: Vec<(String, u64)>,
    /// What a key has to beat.
    floor: u64,
}

impl Heaviest {
    /// Adds `records` of the key that `name` gives. Several parts of one group add up.
    #[inline(always)]
    pub fn offer(&mut self, records: u64, name: impl FnOnce() -> String) {
        if records > self.floor {
            self.insert(name(), records);
        }
    }

    /// Adds all of `other`.
    pub fn absorb(&mut self, other: Self) {
        other.keys.into_iter().for_each(|(name, records)| self.insert(name, records));
    }

    pub(crate) fn into_list(self) -> Vec<(String, u64)> {
        self.keys
    }

    #[cold]
    fn insert(&mut self, name: String, records: u64) {
        match self.keys.iter_mut().find(|own| own.0 == name) {
            Some(own) => own.1 += records,
            None => self.keys.push((name, records)),
        }
        self.keys.sort_by_key(|own| std::cmp::Reverse(own.1));
        self.keys.truncate(KEYS);
        self.floor = self.keys.get(KEYS - 1).map_or(0, |own| own.1);
    }
}
