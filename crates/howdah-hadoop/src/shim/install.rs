//! Lays out a Hadoop home whose programs are Howdah.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use howdah_config::own::LOCAL_HOSTS;
use howdah_config::paths::DEFAULT_STORE;
use howdah_io::Location;

use super::{HADOOP_VERSION, PROGRAMS};

/// Scripts find these by globs, which must match one file each.
const JARS: [&str; 3] = [
    "share/hadoop/tools/lib/hadoop-streaming",
    "contrib/streaming/hadoop-streaming",
    "share/hadoop/mapreduce/hadoop-mapreduce-examples",
];

const PLACEHOLDER: &str =
    "A placeholder for scripts that look for this jar. Howdah never opens it.\n";

/// The last line of each program. Its checksum tells one that we wrote from one that was edited.
const SIGNATURE: &str =
    "# Written by `howdah shim install`, which replaces it unless it is edited: ";

/// Installs the shim in `home` for the binary `howdah`, and returns the lines for a shell's profile.
///
/// It replaces only programs that it has written itself, and writes nothing if there are others.
pub fn install(home: &Path, howdah: &Path) -> Result<String> {
    let home = Location::new(home)?;
    let programs = PROGRAMS.map(|(name, _)| (name, home.join("bin").join(name)));
    for (_, path) in &programs {
        ensure!(
            path.symlink_metadata().is_err() || is_ours(path),
            "{} exists, and is not as Howdah wrote it; move it away, or choose another directory",
            path.display()
        );
    }
    let (quoted_home, howdah) = (quoted(&home)?, quoted(howdah)?);
    for (name, path) in &programs {
        // The directory is on PATH for the sake of tasks that run `hadoop fs`.
        let script = format!(
            "#!/bin/sh\n\
             [ -n \"$HADOOP_HOME\" ] || HADOOP_HOME={quoted_home}\n\
             [ -n \"$HADOOP_CONF_DIR\" ] || HADOOP_CONF_DIR={quoted_home}/etc/hadoop\n\
             PATH=$PATH:{quoted_home}/bin\n\
             export HADOOP_HOME HADOOP_CONF_DIR PATH\n\
             exec {howdah} shim run {name} \"$@\"\n"
        );
        write(path, &signed(&script), 0o755)?;
    }
    let site = format!(
        "<?xml version=\"1.0\"?>\n<configuration>\n  \
         <!-- To make plain paths local files, as in Hadoop's standalone mode:\n  \
         <property><name>{DEFAULT_STORE}</name><value>file:///</value></property> -->\n  \
         <!-- To let a local directory stand in for hosts that your scripts name:\n  \
         <property><name>{LOCAL_HOSTS}</name><value>master:9000</value></property> -->\n\
         </configuration>\n"
    );
    let jars = JARS.map(|jar| (format!("{jar}-{HADOOP_VERSION}.jar"), PLACEHOLDER));
    for (name, text) in jars.into_iter().chain([("etc/hadoop/core-site.xml".to_owned(), &*site)]) {
        if home.join(&name).symlink_metadata().is_err() {
            write(&home.join(name), text, 0o644)?;
        }
    }
    Ok(format!("export HADOOP_HOME={quoted_home}\nexport PATH=\"$HADOOP_HOME/bin:$PATH\""))
}

fn signed(script: &str) -> String {
    format!("{script}{SIGNATURE}{:08x}\n", crc32fast::hash(script.as_bytes()))
}

fn is_ours(path: &Path) -> bool {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    !path.is_symlink()
        && text.rsplit_once(SIGNATURE).is_some_and(|(script, _)| signed(script) == text)
}

fn quoted(path: &Path) -> Result<String> {
    let text = path.to_str().filter(|text| {
        !text.contains(|character: char| character == ':' || character.is_control())
    });
    let text = text.with_context(|| {
        format!("{} cannot stand in a shell's PATH; choose a plainer name", path.display())
    })?;
    Ok(shlex::try_quote(text)?.into_owned())
}

/// By a rename, since a shell may be reading the old file.
fn write(path: &Path, text: &str, mode: u32) -> Result<()> {
    let directory = path.parent().unwrap_or(path);
    fs_err::create_dir_all(directory)?;
    let mut draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(directory)?;
    draft.write_all(text.as_bytes())?;
    // It is closed first, since a file that is open for writing cannot be run.
    draft.into_temp_path().persist(path).with_context(|| format!("cannot write {}", path.display()))
}
