//! Each command of the shell, declared once.

use anyhow::Result;

use super::shell::Shell;
use super::{attributes, copy, list, names, read, usage};

pub(super) struct Command {
    pub(super) name: &'static str,
    /// Its flags in brackets, each with the name of its value if it has one, and then its operands.
    /// Those in angle brackets are required, and `...` allows any more.
    pub(super) usage: &'static str,
    pub(super) run: fn(&mut Shell<'_>) -> Result<()>,
}

const fn command(
    name: &'static str,
    usage: &'static str,
    run: fn(&mut Shell<'_>) -> Result<()>,
) -> Command {
    Command { name, usage, run }
}

/// Hadoop's flags for threads, checksums and how a copy is staged are accepted, and do nothing.
const PUT: &str = "[-f] [-p] [-l] [-d] [-t THREADS] [-q SIZE] <localsrc> ... [dst]";
const GET: &str = "[-f] [-p] [-crc] [-ignoreCrc] [-t THREADS] [-q SIZE] <src> ... [localdst]";
const LS: &str = "[-C] [-d] [-h] [-q] [-R] [-t] [-S] [-r] [-u] [path] ...";
const RM: &str = "[-f] [-r] [-R] [-skipTrash] [-safely] <src> ...";
const DU: &str = "[-s] [-h] [-v] [-x] [path] ...";

pub(super) const COMMANDS: [Command; 31] = [
    command("appendToFile", "[-n] <localsrc> ... <dst>", copy::append),
    command("cat", "[-ignoreCrc] <src> ...", read::cat),
    command("chgrp", "[-R] <GROUP> <path> ...", attributes::chgrp),
    command("chmod", "[-R] <MODE> <path> ...", attributes::chmod),
    command("chown", "[-R] <OWNER:GROUP> <path> ...", attributes::chown),
    command("copyFromLocal", PUT, copy::put),
    command("copyToLocal", GET, copy::get),
    command("count", "[-q] [-u] [-h] [-v] [-x] <path> ...", usage::count),
    command("cp", "[-f] [-p] [-d] [-t THREADS] [-q SIZE] <src> ... <dst>", copy::cp),
    command("du", DU, usage::du),
    command("dus", DU, |shell| usage::du(shell.deprecated("du -s", "-s"))),
    // A NameNode empties its trash by itself.
    command("expunge", "[-immediate]", |_| Ok(())),
    command("get", GET, copy::get),
    command("getmerge", "[-nl] [-skip-empty-file] <src> ... <localdst>", copy::getmerge),
    command("head", "<file>", read::head),
    command("ls", LS, list::ls),
    command("lsr", LS, |shell| list::ls(shell.deprecated("ls -R", "-R"))),
    command("mkdir", "[-p] <path> ...", names::mkdir),
    command("moveFromLocal", "[-f] [-p] [-l] [-d] <localsrc> ... [dst]", copy::move_from_local),
    command("mv", "<src> ... <dst>", copy::mv),
    command("put", PUT, copy::put),
    command("rm", RM, names::rm),
    command("rmdir", "[--ignore-fail-on-non-empty] <dir> ...", names::rmdir),
    command("rmr", RM, |shell| names::rm(shell.deprecated("-rm -r", "-r"))),
    command("setrep", "[-R] [-w] <rep> <path> ...", attributes::setrep),
    command("stat", "[-R] [format] <path> ...", attributes::stat),
    command("tail", "[-f] [-s MILLISECONDS] <file>", read::tail),
    command("test", "[-d] [-e] [-f] [-s] [-w] [-r] [-z] <path>", attributes::test),
    command("text", "[-ignoreCrc] <src> ...", read::text),
    command("touch", "<path> ...", names::touch),
    command("touchz", "<path> ...", names::touchz),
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
