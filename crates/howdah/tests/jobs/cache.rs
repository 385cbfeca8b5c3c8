//! Files, archives and values that reach the tasks through the cache.

use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use fastrand::Rng;
use howdah::CachedFile;
use howdah::prelude::*;

use crate::place::{Paths, Place};

#[derive(Serialize, Deserialize)]
enum Case {
    Files { file: PathBuf, archive: PathBuf },
    Values { list: Shared<Vec<String>>, map: SharedMap<(u8, String), Option<f32>> },
    Large(SharedSlice<u64>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Cached(Paths, Case);

/// Reads a cached file and an archive's in its `setup`.
struct Reader<'a> {
    file: &'a CachedFile,
    archive: &'a PathBuf,
    found: String,
}

impl Reducer<BString, (), BString, String> for Reader<'_> {
    fn setup(&mut self, _: &Task) -> Result<()> {
        self.found = format!(
            "{} {}",
            self.file.as_bstr(),
            std::fs::read_to_string(self.archive.join("d/x"))?
        );
        Ok(())
    }

    fn reduce(
        &mut self,
        key: &BString,
        _: Values<()>,
        out: &mut Emitter<BString, String>,
    ) -> Result<()> {
        out.emit(key, &self.found);
        Ok(())
    }
}

/// The kibibytes of this process's own memory, and of the files that it has mapped.
fn resident() -> Result<(u64, u64)> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let value = |name: &str| {
        let rest = status.split_once(name).context("no such line")?.1;
        Ok::<u64, Error>(rest.split_whitespace().next().unwrap_or_default().parse()?)
    };
    Ok((value("RssAnon:")?, value("RssFile:")? + value("RssShmem:")?))
}

impl Job for Cached {
    fn define(&self, flow: &Flow) -> Result<()> {
        let Self(Paths { input, output, .. }, case) = self;
        let lines = flow.lines(input);
        match case {
            Case::Files { file, archive } => {
                let (file, archive) = (&flow.cache_file(file)?, &flow.cache_archive(archive)?);
                lines
                    .map(|_, out| {
                        out.emit(&file[..], ());
                        Ok(())
                    })
                    .reduce_with(|| Reader { file, archive, found: String::new() })
                    .write(output)
            }
            Case::Values { list, map } => lines
                .map(|line, out| {
                    let key = (1_u8, line.text()?);
                    out.emit_value((
                        &list[line.len()],
                        map.contains(key),
                        map.get(key).flatten(),
                        map.get_all(key).len(),
                    ));
                    Ok(())
                })
                .write(output),
            Case::Large(numbers) => lines
                .map(|_, out| {
                    out.emit_value((numbers.iter().sum::<u64>(), resident()?));
                    Ok(())
                })
                .write(output),
        }
    }
}

fn write_archive(place: &Place, name: &str) {
    let mut archive =
        tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    let mut header = tar::Header::new_gnu();
    header.set_size(6);
    header.set_mode(0o644);
    archive.append_data(&mut header, "d/x", &b"packed"[..]).unwrap();
    place.write(name, archive.into_inner().unwrap().finish().unwrap());
}

#[test]
fn files_and_archives_reach_mappers_and_reducers() {
    let place = Place::with("one line");
    write_archive(&place, "a.tgz");
    let job = |file, archive| Cached(place.paths(), Case::Files { file, archive });
    let session = place.session("");
    // A driver may rewrite a file between two jobs.
    for text in ["old", "new"] {
        place.write("f", text);
        session.run(&job(place.path("f"), place.path("a.tgz"))).unwrap();
        assert_eq!(place.output(), format!("{text}\t{text} packed\n"));
    }

    place.write("f", "");
    let (file, archive) = (place.path("f"), place.path("a.tgz"));
    let shipped = format!(
        "mapred.cache.files={}#g mapred.cache.archives={}#b",
        file.display(),
        archive.display()
    );
    place.session(&shipped).run(&job("g".into(), "b".into())).unwrap();
    assert_eq!(place.output(), "\t packed\n");

    let error = session.run(&job("missing.bin".into(), archive)).unwrap_err();
    assert!(error.to_string().contains("cannot cache missing.bin"));
}

#[test]
fn shared_values_reach_the_tasks() {
    let place = Place::with("a\nbb\n\n");
    let session = place.session("");
    let list = session.share(&["zero", "one", "two"].map(String::from).to_vec()).unwrap();
    let pairs = [(1, "a", Some(0.5)), (2, "bb", Some(9.0)), (1, "", None), (1, "a", Some(7.0))];
    let map = session
        .share_map(pairs.map(|(kind, name, value)| ((kind, name.to_owned()), value)))
        .unwrap();
    session.run(&Cached(place.paths(), Case::Values { list, map })).unwrap();
    assert_eq!(place.output(), "one\ttrue\t0.5\t2\ntwo\tfalse\t\t0\nzero\ttrue\t\t1\n");
}

#[test]
fn a_value_that_was_written_to_fails_its_job_until_it_is_dropped() {
    let place = Place::with("a\n");
    let session = place.session("");
    let numbers = session.share_slice(&[1_u64, 2]).unwrap();
    let work = std::fs::read_dir(place.path("scratch")).unwrap().next().unwrap().unwrap().path();
    // Past a tick of the file system's clock.
    std::thread::sleep(std::time::Duration::from_millis(20));
    let file = std::fs::File::options().write(true).open(work.join("run/1")).unwrap();
    file.write_all_at(&[5], 0).unwrap();
    let result = session.run(&Cached(place.paths(), Case::Large(numbers)));
    place.assert_failed(result, &["a shared value, is damaged"]);

    let numbers = session.share_slice(&[1_u64, 2]).unwrap();
    session.run(&Cached(place.paths(), Case::Large(numbers))).unwrap();
    assert!(place.output().starts_with("3\t"));
}

#[test]
fn a_shared_map_agrees_with_one_in_memory() {
    let place = Place::with("");
    let session = place.session("");
    for count in [0, 1, 2, 5000] {
        let random = &mut Rng::with_seed(count);
        let pairs: Vec<(String, u64)> =
            (0..count).map(|value| ("k".repeat(random.usize(..300)), value)).collect();
        let mut model = BTreeMap::<_, Vec<u64>>::new();
        pairs.iter().for_each(|(key, value)| model.entry(key.len()).or_default().push(*value));
        let map = session.share_map(pairs).unwrap();
        for length in 0..310 {
            assert_eq!(map.get_all("k".repeat(length)), model.remove(&length).unwrap_or_default());
        }
    }
    assert!(session.share_slice::<f64>(&[]).unwrap().is_empty());
}

#[test]
fn a_large_value_is_mapped_and_not_copied_into_a_task() {
    let place = Place::with("a\nb\n");
    let session = place.session("fs.local.block.size=1");
    let numbers = session.share_slice(&vec![3_u64; 25 << 20]).unwrap();
    session.run(&Cached(place.paths(), Case::Large(numbers))).unwrap();
    let output = place.output();
    assert_eq!(output.lines().count(), 2);
    for line in output.lines() {
        let numbers: Vec<u64> = line.split('\t').map(|number| number.parse().unwrap()).collect();
        assert_eq!(numbers[0], 75 << 20);
        assert!(numbers[1] < 20 << 10 && numbers[2] > 200 << 10, "{line}");
    }
}
