//! Data that is too large for a job's parameters. A handle travels, and the data is mapped.

pub(crate) mod dataset;
mod file;
mod map;
mod values;

use std::sync::{Arc, OnceLock};

use howdah_io::Location;
use howdah_runtime::Parcel;
use serde::{Deserialize, Serialize};

pub use dataset::Dataset;
pub use file::CachedFile;
pub use map::SharedMap;
pub use values::{Shared, SharedSlice};

/// A file or directory in the cache. The driver's own copy goes with its last handle.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Held {
    pub(crate) parcel: Parcel,
    #[serde(skip)]
    mapped: Arc<OnceLock<CachedFile>>,
    #[serde(skip)]
    _owner: Option<Arc<Owner>>,
}

impl Held {
    pub(crate) fn new(parcel: Parcel, owner: Owner) -> Self {
        Self { parcel, mapped: Arc::default(), _owner: Some(Arc::new(owner)) }
    }

    /// The file's bytes. It panics if the session that made them has ended.
    #[inline]
    fn bytes(&self) -> &[u8] {
        self.mapped.get_or_init(|| {
            let file = self.parcel.local().and_then(|file| CachedFile::open(file.to_path_buf()));
            file.unwrap_or_else(|error| {
                panic!("a shared value is out of reach, or has outlived its session: {error:#}")
            })
        })
    }
}

/// The driver's hold on something in the session's scratch. Dropping it removes that.
pub(crate) struct Owner(pub(crate) Location);

impl Drop for Owner {
    fn drop(&mut self) {
        // Whatever stays goes with the session.
        let _ = self.0.remove();
    }
}
