//! Estimates the memory that states own outside the table, from how a few of them grow.

/// What an allocation takes up for each byte that it would in a file, spare room included.
const EXPANSION: f64 = 4.0;

/// One record in this many is measured, and the growth is the mean of about as many measurements.
const INTERVAL: usize = 64;

/// Measuring a state costs about as much as adding a value, for each so many of its bytes.
const BYTES_PER_RECORD: usize = 8;

#[derive(Default)]
pub(super) struct HeapEstimate {
    bytes: f64,
    /// What each record is taken to add.
    growth: f64,
    measurements: usize,
    until_next: usize,
}

impl HeapEstimate {
    pub(super) fn bytes(&self) -> usize {
        self.bytes as usize
    }

    /// Counts a record that goes into a state of type `S`. Returns whether to measure that state.
    #[inline(always)]
    pub(super) fn count<S>(&mut self) -> bool {
        if !std::mem::needs_drop::<S>() {
            return false;
        }
        self.bytes += self.growth;
        self.until_next = self.until_next.saturating_sub(1);
        self.until_next == 0
    }

    /// Takes the stored sizes of a state before and after a record.
    #[cold]
    pub(super) fn measure(&mut self, before: usize, after: usize) {
        self.measurements += 1;
        // The first measurements come close together, in case records are huge.
        let interval = self.measurements.min(INTERVAL);
        let growth = EXPANSION * (after as f64 - before as f64);
        self.growth += (growth - self.growth) / interval as f64;
        self.until_next = interval + after / BYTES_PER_RECORD;
    }
}
