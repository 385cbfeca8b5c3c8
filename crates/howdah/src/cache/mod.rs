//! Data that is too large for a job's parameters. A handle travels, and the data is mapped.

pub(crate) mod dataset;
mod file;
mod map;
mod values;

use std::sync::{Arc, OnceLock};

use howdah_io::Location;
use serde::{Deserialize, Serialize};

pub use dataset::Dataset;
pub use file::CachedFile;
pub use map::SharedMap;
pub use values::{Shared, SharedSlice};

/// A file or directory in the session's scratch. It goes with the driver's last handle to it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Held {
    pub(crate) location: Location,
    #[serde(skip)]
    common: Arc<Common>,
}

/// What the clones of a handle in one process have in common.
#[derive(Default)]
struct Common {
    mapped: OnceLock<CachedFile>,
    /// Set only in the driver.
    owned: Option<Location>,
}

impl Held {
    pub(crate) fn new(location: Location) -> Self {
        let common = Common { mapped: OnceLock::new(), owned: Some(location.clone()) };
        Self { location, common: Arc::new(common) }
    }

    /// The file's bytes. It panics if the session that made them has ended.
    #[inline]
    fn bytes(&self) -> &[u8] {
        self.common.mapped.get_or_init(|| {
            CachedFile::open(self.location.to_path_buf()).unwrap_or_else(|error| {
                panic!("a shared value has outlived its session: {error:#}")
            })
        })
    }
}

impl Drop for Common {
    fn drop(&mut self) {
        // Whatever stays goes with the session.
        if let Some(path) = &self.owned {
            let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
        }
    }
}
