//! One suite for every store.

use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use howdah_io::store::{Existing, LocalStore, Place, Store, registry};

use crate::sandbox::read_tree;
use crate::{Site, cluster, fresh_name};

macro_rules! suite {
    ($($store:ident)*) => {$(
        mod $store {
            suite!(@each $store: files_appear_whole_and_read_back_in_any_range what_exists_is_kept_or_replaced
                directories_are_made_listed_and_removed long_listings_are_whole a_rename_never_replaces);
        }
    )*};
    (@each $store:ident: $($test:ident)*) => {$(
        #[test]
        fn $test() {
            let directory = tempfile::tempdir().unwrap();
            super::$test(&super::fresh(super::$store(directory.path())));
        }
    )*};
}

suite!(disk stand_in hdfs s3);

fn disk(directory: &Path) -> Place {
    Place::local(directory)
}

fn stand_in(directory: &Path) -> Place {
    root(Arc::new(LocalStore::standing_in(directory, "hdfs://").unwrap()))
}

fn hdfs(_: &Path) -> Place {
    root(
        registry::connect(&cluster("HDFS"), [("dfs.blocksize".into(), "4m".into())].into())
            .unwrap(),
    )
}

fn s3(_: &Path) -> Place {
    let settings = [("endpoint", "S3"), ("access.key", "S3_KEY"), ("secret.key", "S3_SECRET")];
    let settings = settings.map(|(name, fact)| (format!("fs.s3a.{name}"), cluster(fact)));
    root(registry::connect("s3://bucket", settings.into()).unwrap())
}

fn root(store: Arc<dyn Store>) -> Place {
    Place::new(store, "", Path::new("/"), "/")
}

fn fresh(parent: Place) -> Place {
    let directory = parent.child(fresh_name());
    directory.store().create_directories(&directory.path()).unwrap();
    directory
}

fn write(file: &Place, existing: Existing, bytes: &[u8]) -> std::io::Result<()> {
    let mut writer = file.store().create(&file.path(), existing)?;
    writer.write_all(bytes).and_then(|()| writer.close(true))
}

fn read(mut source: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes).unwrap();
    bytes
}

fn text(file: &Place) -> String {
    String::from_utf8(read(file.store().open(&file.path(), 0).unwrap())).unwrap()
}

fn names(directory: &Place) -> Vec<String> {
    let entries = directory.store().list(&directory.path()).unwrap();
    entries
        .iter()
        .map(|(name, status)| {
            format!("{}{}", name.display(), if status.is_directory() { "/" } else { "" })
        })
        .collect()
}

fn files_appear_whole_and_read_back_in_any_range(directory: &Place) {
    let (store, mut random) = (directory.store(), fastrand::Rng::with_seed(1));
    for length in [0, 1, 8 << 20, (17 << 20) + 3] {
        let (file, mut bytes) = (directory.child(format!("a é+%20&{length}")), vec![0; length]);
        random.fill(&mut bytes);
        for is_closed in [false, true] {
            let mut writer = store.create(&file.path(), Existing::Refuse).unwrap();
            writer.write_all(&bytes).unwrap();
            assert!(file.status().unwrap().is_none());
            if is_closed {
                writer.close(true).unwrap();
            }
        }
        assert_eq!(file.status().unwrap().unwrap().length, length as u64);
        assert!(read(store.open(&file.path(), 0).unwrap()) == bytes);
        let open = store.open_file(&file.path()).unwrap();
        for _ in 0..5 {
            let start = random.usize(..=length);
            let end = random.usize(start..=length);
            assert!(read(open.clone().stream(start as u64..end as u64)) == bytes[start..end]);
            let mut part = vec![0; end - start];
            open.read_at(&mut part, start as u64).unwrap();
            assert!(part == bytes[start..end]);
        }
        assert!(open.read_at(&mut [0; 2], length.saturating_sub(1) as u64).is_err());
    }
    assert_eq!(names(directory).len(), 4);
    assert_eq!(
        store.open(&directory.path().join("none"), 0).err().unwrap().kind(),
        ErrorKind::NotFound
    );
}

fn what_exists_is_kept_or_replaced(directory: &Place) {
    let file = directory.child("a");
    for (length, existing) in [1, 9 << 20]
        .into_iter()
        .flat_map(|own| [(own, Existing::Refuse), (own, Existing::Unlikely)])
    {
        let _ = directory.store().remove(&file.path(), false);
        let mut late = directory.store().create(&file.path(), existing).unwrap();
        write(&file, Existing::Refuse, b"first").unwrap();
        late.write_all(&vec![0; length]).unwrap();
        assert_eq!(late.close(false).unwrap_err().kind(), ErrorKind::AlreadyExists);
    }
    assert_eq!(
        write(&file, Existing::Refuse, b"second").unwrap_err().kind(),
        ErrorKind::AlreadyExists
    );
    assert_eq!(text(&file), "first");
    write(&file, Existing::Replace, b"third").unwrap();
    match write(&file, Existing::Append, b"!") {
        Err(error) if directory.store().uploads().is_some() => {
            assert_eq!((error.kind(), &*text(&file)), (ErrorKind::Unsupported, "third"))
        }
        result => assert_eq!(result.map(|()| text(&file)).unwrap(), "third!"),
    }
    assert_eq!(names(directory), ["a"]);
}

fn directories_are_made_listed_and_removed(directory: &Place) {
    let (store, path) = (directory.store(), |name: &str| directory.path().join(name));
    for name in ["d/e f/g", "d/empty", "d/empty", "dd"] {
        store.create_directories(&path(name)).unwrap();
    }
    for name in ["d/é", "d/B", "d/e f/g/h", "d.txt"] {
        write(&directory.child(name), Existing::Impossible, b"x").unwrap();
    }
    assert_eq!(names(&directory.child("d/empty/..")), ["B", "e f/", "empty/", "é"]);
    assert_eq!(names(&directory.child("d/empty")), [""; 0]);
    assert!(
        directory.child("d/e").status().unwrap().is_none()
            && directory.child("d/B/c").status().unwrap().is_none()
    );
    assert!(store.create_directories(&path("d/B")).is_err());
    assert_eq!(store.list(&path("none")).unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(store.remove(&path("none"), true).unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(store.remove(&path("d"), false).unwrap_err().kind(), ErrorKind::DirectoryNotEmpty);
    store.remove(&path("d/empty"), false).unwrap();
    store.remove(&path("d/B"), false).unwrap();
    assert_eq!(names(&directory.child("d")), ["e f/", "é"]);
    store.remove(&path("d"), true).unwrap();
    assert_eq!(names(directory), ["d.txt", "dd/"]);
}

fn long_listings_are_whole(directory: &Place) {
    // A page of S3's has 1,000.
    let expected: Vec<_> = (0..1100).map(|number| format!("{number:04}")).collect();
    std::thread::scope(|scope| {
        for some in expected.chunks(100) {
            scope.spawn(move || {
                some.iter().for_each(|name| {
                    write(&directory.child(name), Existing::Impossible, b"").unwrap()
                })
            });
        }
    });
    assert_eq!(names(directory), expected);
    directory.store().remove(&directory.path(), true).unwrap();
    assert!(directory.status().unwrap().is_none());
}

fn a_rename_never_replaces(directory: &Place) {
    let (store, [a, b, c]) = (directory.store(), ["a", "b", "c"].map(|name| directory.child(name)));
    for (own, bytes) in [(&a, b"1"), (&b, b"2")] {
        store.create_directories(&own.path()).unwrap();
        write(&own.child("f"), Existing::Refuse, bytes).unwrap();
    }
    store.create_directories(&c.path()).unwrap();
    let refusal = if store.uploads().is_some() {
        ErrorKind::CrossesDevices
    } else {
        ErrorKind::AlreadyExists
    };
    for (from, to) in [(&a, &b), (&a, &c), (&a.child("f"), &b.child("f"))] {
        assert_eq!(store.rename(&from.path(), &to.path()).unwrap_err().kind(), refusal);
    }
    if store.uploads().is_none() {
        store.replace(&a.path(), &b.path(), &c.child("aside").path()).unwrap();
        assert_eq!(text(&b.child("f")), "1");
    }
}

#[test]
fn files_are_closed_though_a_datanode_is_slow_to_report_their_blocks() {
    let site = Site::on_hdfs();
    for number in 0..1000 {
        site.sandbox.write(format!("many/{number}"), format!("{number}\n"));
    }
    // With so many files open, some stop falls between a block's last byte and its report.
    site.output(
        r#"node=$(cat "$CLUSTER_STATE/datanode.pid")
           fs -put many $R/many &
           for _ in 1 2 3 4 5 6; do sleep 0.15; kill -STOP $node; sleep 2; kill -CONT $node; done
           wait $!"#,
    );
    assert_eq!(site.tree("many"), read_tree(&site.sandbox.path("many")));
}
