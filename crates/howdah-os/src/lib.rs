//! All that Howdah asks of Linux alone. Another Unix gets the same functions from `portable.rs`,
//! where each is slower or sees less.

#[cfg(all(target_os = "linux", not(feature = "portable")))]
mod linux;
// Linux falls back on some of it.
#[allow(dead_code, unreachable_pub)]
mod portable;

#[cfg(all(target_os = "linux", not(feature = "portable")))]
pub use linux::*;
#[cfg(not(all(target_os = "linux", not(feature = "portable"))))]
pub use portable::*;

/// The bytes in a unit of the peak that `getrusage` gives.
pub const PEAK_UNIT: u64 = if cfg!(target_vendor = "apple") { 1 } else { 1024 };

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::ErrorKind;
    use std::os::unix::fs::FileTypeExt;

    #[test]
    fn both_paths_rename_files_and_directories_only_to_a_free_name() {
        for rename_new in [super::rename_new, super::portable::rename_new] {
            let root = tempfile::tempdir().unwrap();
            let path = |name| root.path().join(name);
            ["a", "b"].into_iter().for_each(|name| fs::write(path(name), name).unwrap());
            ["d", "empty"].into_iter().for_each(|name| fs::create_dir(path(name)).unwrap());
            for (from, taken, free) in [("a", "b", "c"), ("d", "empty", "e")] {
                let refusal = rename_new(&path(from), &path(taken)).unwrap_err();
                assert_eq!(refusal.kind(), ErrorKind::AlreadyExists);
                rename_new(&path(from), &path(free)).unwrap();
                assert!(!path(from).exists());
            }
            assert_eq!(["b", "c"].map(|name| fs::read(path(name)).unwrap()), [b"b", b"a"]);
            assert!(rename_new(&path("e"), &path("e/inside")).is_err());
            assert!(!path("e/inside").exists());
        }
    }

    #[test]
    fn both_paths_make_a_named_pipe() {
        for create in [super::create_named_pipe, super::portable::create_named_pipe] {
            let root = tempfile::tempdir().unwrap();
            let path = root.path().join("pipe");
            create(&path).unwrap();
            assert!(path.metadata().unwrap().file_type().is_fifo());
        }
    }
}
