//! The shell inside a task.
//!
//! In Hadoop a job's output directory exists while the job runs, and scripts put files there. Ours
//! appears only at the end, so they go to the task's own, and are committed with its part file.

use std::env;
use std::path::Path;

use anyhow::Result;
use howdah_config::paths;
use howdah_io::store::Place;

/// What stands for `place`, if that lies in the output of the job that this process is a task of.
pub(super) fn redirect(place: &Place) -> Result<Option<Place>> {
    let [Ok(output), Ok(own)] =
        ["mapreduce_output_fileoutputformat_outputdir", "mapreduce_task_output_dir"].map(env::var)
    else {
        return Ok(None);
    };
    let uri = place.locate()?.uri();
    let Ok(inside) = Path::new(&uri).strip_prefix(output) else { return Ok(None) };
    let own = Place::local(paths::local_path(&own)?);
    own.store().create_directories(&own.path())?;
    Ok(Some(own.child(inside)))
}
