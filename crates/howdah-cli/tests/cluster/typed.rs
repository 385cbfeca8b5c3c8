//! A user's own binary on Spark, which here is the test binary.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use howdah::prelude::*;

use crate::{Site, cluster};

/// Gives each line what the cache says of it, and where its task has found the cached file.
#[derive(Serialize, Deserialize)]
struct Look {
    input: Input,
    file: String,
    archive: PathBuf,
    table: SharedMap<String, u32>,
    numbers: SharedSlice<u32>,
    found: Dataset<String, (String, u64)>,
}

impl Job for Look {
    fn define(&self, flow: &Flow) -> Result<()> {
        let (file, archive) = (flow.cache_file(&self.file)?, flow.cache_archive(&self.archive)?);
        let password: String = flow.settings().get("db.password")?;
        flow.lines(&self.input)
            .map(|line, out| {
                let number =
                    self.numbers[self.table.get(line.text()?).context("no such line")? as usize];
                let texts = [
                    str::from_utf8(&file)?,
                    &std::fs::read_to_string(archive.join("inner"))?,
                    &password,
                ];
                out.emit(
                    format!("{number} {}", texts.join(" ")),
                    (file.path().display().to_string(), file.path().metadata()?.ino()),
                );
                Ok(())
            })
            .save(&self.found)
    }
}

howdah::tests!(Look);

#[test]
fn the_cache_reaches_each_node_once_for_all_jobs() {
    let site = Site::on_hdfs();
    site.output("mkdir in; for i in $(seq 12); do echo $((i % 2)) > in/$i; done; printf cached > file; printf packed > inner; tar cf a.tar inner; fs -put in file $R");
    let session = Session::with_settings([
        ("howdah.engine", "spark"),
        ("howdah.work-dir", &site.root),
        ("db.password", "hunter"),
    ])
    .unwrap();
    let mut copies = BTreeSet::new();
    for round in 0..2 {
        let job = Look {
            input: format!("{}/in", site.root).into(),
            file: format!("{}/file", site.root),
            archive: site.sandbox.path("a.tar"),
            table: session.share_map([("0".to_owned(), 1), ("1".to_owned(), 0)]).unwrap(),
            numbers: session.share_slice(&[round, 10]).unwrap(),
            found: session.dataset(),
        };
        session.run(&job).unwrap();
        let (texts, own): (BTreeSet<_>, Vec<_>) =
            job.found.read().unwrap().map(Result::unwrap).unzip();
        assert_eq!(
            Vec::from_iter(texts),
            [round, 10].map(|number| format!("{number} cached packed hunter"))
        );
        copies.extend(own);
    }
    let workers: BTreeSet<_> = copies
        .iter()
        .map(|(path, _)| &path.strip_prefix(&cluster("STATE")).unwrap()[..9])
        .collect();
    assert_eq!(copies.len(), workers.len(), "{copies:?}");
    drop(session);
    assert_eq!(site.remains().len(), 14);
}
