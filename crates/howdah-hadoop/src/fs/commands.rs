//! Each command of the shell, declared once.

use anyhow::Result;

use super::shell::Shell;
use super::{attributes, copy, list, names, read, usage};

/// A command of the shell.
pub struct Command {
    /// Its name, without the dash.
    pub name: &'static str,
    /// What it does.
    pub about: &'static str,
    /// Its flags in brackets, each with the name of its value if it has one, and then its operands.
    /// Those in angle brackets are required, and `...` allows any more.
    pub usage: &'static str,
    pub(super) run: fn(&mut Shell<'_>) -> Result<()>,
}

const fn command(
    name: &'static str,
    about: &'static str,
    usage: &'static str,
    run: fn(&mut Shell<'_>) -> Result<()>,
) -> Command {
    Command { name, about, usage, run }
}

/// Hadoop's flags for threads, checksums and how a copy is staged are accepted, and do nothing.
const PUT: &str = "[-f] [-p] [-l] [-d] [-t THREADS] [-q SIZE] <localsrc> ... [dst]";
const GET: &str = "[-f] [-p] [-crc] [-ignoreCrc] [-t THREADS] [-q SIZE] <src> ... [localdst]";
const LS: &str = "[-C] [-d] [-h] [-q] [-R] [-t] [-S] [-r] [-u] [path] ...";
const RM: &str = "[-f] [-r] [-R] [-skipTrash] [-safely] <src> ...";
const DU: &str = "[-s] [-h] [-v] [-x] [path] ...";

/// All of them, by name.
#[rustfmt::skip]
pub const COMMANDS: [Command; 31] = [
    command("appendToFile", "Append local files, or stdin for -", "[-n] <localsrc> ... <dst>", copy::append),
    command("cat", "Print files", "[-ignoreCrc] <src> ...", read::cat),
    command("chgrp", "Change the group", "[-R] <GROUP> <path> ...", attributes::chgrp),
    command("chmod", "Change the mode", "[-R] <MODE> <path> ...", attributes::chmod),
    command("chown", "Change the owner", "[-R] <OWNER:GROUP> <path> ...", attributes::chown),
    command("copyFromLocal", "The same as -put", PUT, copy::put),
    command("copyToLocal", "The same as -get", GET, copy::get),
    command("count", "Count directories, files and bytes", "[-q] [-u] [-h] [-v] [-x] <path> ...", usage::count),
    command("cp", "Copy files or trees", "[-f] [-p] [-d] [-t THREADS] [-q SIZE] <src> ... <dst>", copy::cp),
    command("du", "Print sizes", DU, usage::du),
    command("dus", "The same as -du -s", DU, |shell| usage::du(shell.deprecated("du -s", "-s"))),
    // A NameNode empties its trash by itself.
    command("expunge", "Do nothing", "[-immediate]", |_| Ok(())),
    command("get", "Copy to the disk", GET, copy::get),
    command("getmerge", "Join files into one on the disk", "[-nl] [-skip-empty-file] <src> ... <localdst>", copy::getmerge),
    command("head", "Print the first KiB", "<file>", read::head),
    command("ls", "List files", LS, list::ls),
    command("lsr", "The same as -ls -R", LS, |shell| list::ls(shell.deprecated("ls -R", "-R"))),
    command("mkdir", "Make directories", "[-p] <path> ...", names::mkdir),
    command("moveFromLocal", "Move from the disk", "[-f] [-p] [-l] [-d] <localsrc> ... [dst]", copy::move_from_local),
    command("mv", "Move within a file system", "<src> ... <dst>", copy::mv),
    command("put", "Copy from the disk, or from stdin for -", PUT, copy::put),
    command("rm", "Remove files, or trees with -r", RM, names::rm),
    command("rmdir", "Remove empty directories", "[--ignore-fail-on-non-empty] <dir> ...", names::rmdir),
    command("rmr", "The same as -rm -r", RM, |shell| names::rm(shell.deprecated("-rm -r", "-r"))),
    command("setrep", "Set the replication on HDFS", "[-R] [-w] <rep> <path> ...", attributes::setrep),
    command("stat", "Print facts about files", "[-R] [format] <path> ...", attributes::stat),
    command("tail", "Print the last KiB", "[-f] [-s MILLISECONDS] <file>", read::tail),
    command("test", "Tell by the exit status what a path is", "[-d] [-e] [-f] [-s] [-w] [-r] [-z] <path>", attributes::test),
    command("text", "Print compressed and sequence files as text", "[-ignoreCrc] <src> ...", read::text),
    command("touch", "Make files, or set their times", "<path> ...", names::touch),
    command("touchz", "Make empty files", "<path> ...", names::touchz),
];

impl Command {
    /// Whether it has `flag`, and if so whether a value follows that.
    pub(super) fn takes_value(&self, flag: &str) -> Option<bool> {
        let mut flags = self.usage.split('[').filter_map(|text| Some(text.split_once(']')?.0));
        flags.find(|own| own.split(' ').next() == Some(flag)).map(|own| own.contains(' '))
    }

    /// How many operands it needs, and whether it takes more.
    pub(super) fn operands(&self) -> (usize, bool) {
        (self.usage.matches('<').count(), self.usage.contains("..."))
    }
}
