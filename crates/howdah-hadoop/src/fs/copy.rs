//! The commands that copy or move: `-put`, `-get`, `-cp`, `-mv` and their kin.

use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use howdah_io::store::{Attribute, EntryKind, Existing, NewFile, Place, Status};
use howdah_io::{Location, at_once};

use super::names::ensure_parent;
use super::read::open;
use super::shell::{
    At, EXISTS, IS_DIRECTORY, Item, MISSING, NOT_DIRECTORY, Shell, Side, fault, pour,
};

const STDIN: &str = "-";

/// Up to this size a copy is mostly waiting, so those of a directory are made at once.
const SMALL_FILE_BYTES: u64 = 4 << 20;

pub(super) fn put(shell: &mut Shell<'_>) -> Result<()> {
    if let [STDIN, _] = shell.operands[..] {
        let (target, status) = destination(shell, Side::Default)?;
        if status.is_some_and(|status| status.is_directory()) {
            return Err(fault(&target, IS_DIRECTORY));
        }
        ensure_parent(&target, &target.parent())?;
        return write(&target, replacing(shell), false, |file| {
            pour_into(io::stdin(), STDIN, file, &target)
        });
    }
    transfer(shell, [Side::Local, Side::Default], |shell, source, target| {
        copy(shell, source, target, false)
    })
}

pub(super) fn get(shell: &mut Shell<'_>) -> Result<()> {
    transfer(shell, [Side::Default, Side::Local], |shell, source, target| {
        copy(shell, source, target, false)
    })
}

pub(super) fn cp(shell: &mut Shell<'_>) -> Result<()> {
    transfer(shell, [Side::Default; 2], |shell, source, target| copy(shell, source, target, false))
}

pub(super) fn move_from_local(shell: &mut Shell<'_>) -> Result<()> {
    transfer(shell, [Side::Local, Side::Default], |shell, source, target| {
        match target.status().at(target)? {
            Some(status) if status.is_directory() => Err(fault(target, EXISTS)),
            _ => copy_and_remove(shell, source, target),
        }
    })
}

pub(super) fn mv(shell: &mut Shell<'_>) -> Result<()> {
    transfer(shell, [Side::Default; 2], |shell, source @ (from, _), target| {
        // The hosts for which the stand-in serves are one file system.
        let system = |place: &Place| {
            place.locate().map(|own| (own.is_in_stand_in(), own.store_uri().to_owned())).ok()
        };
        if system(from) != system(target) {
            return Err(fault(from, "Does not match target filesystem"));
        }
        match from.store().rename(&from.path(), &target.path()) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(fault(target, EXISTS)),
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                match target.status().at(target)? {
                    Some(_) => Err(fault(target, EXISTS)),
                    None => copy_and_remove(shell, source, target),
                }
            }
            result => result.at(from),
        }
    })
}

pub(super) fn append(shell: &mut Shell<'_>) -> Result<()> {
    let (target, _) = destination(shell, Side::Default)?;
    target.store().create_directories(&target.parent().path()).at(&target)?;
    if let [STDIN] = shell.operands[..] {
        return write(&target, Existing::Append, false, |file| {
            pour_into(io::stdin(), STDIN, file, &target)
        });
    }
    let sources = files(shell, Side::Local, false)?;
    write(&target, Existing::Append, false, |file| {
        sources.iter().try_for_each(|(source, status)| {
            // A file that is appended to itself would have no end.
            let length = if status.kind == EntryKind::File { status.length } else { u64::MAX };
            pour_into(open(source, *status, 0)?.take(length), source, file, &target)
        })
    })
}

pub(super) fn getmerge(shell: &mut Shell<'_>) -> Result<()> {
    let (target, status) = destination(shell, Side::Local)?;
    if status.is_some_and(|status| status.is_directory()) {
        return Err(fault(&target, IS_DIRECTORY));
    }
    let sources = files(shell, Side::Default, true)?;
    target.store().create_directories(&target.parent().path()).at(&target)?;
    write(&target, Existing::Replace, false, |file| {
        for (source, status) in &sources {
            pour_into(open(source, *status, 0)?, source, file, &target)?;
            if shell.has("-nl") && !(status.length == 0 && shell.has("-skip-empty-file")) {
                file.write_all(b"\n").at(&target)?;
            }
        }
        Ok(())
    })
}

/// Takes the last operand, unless that is the only one. Without it the destination is `.`.
fn destination(shell: &mut Shell<'_>, side: Side) -> Result<Item> {
    let name =
        if shell.operands.len() > 1 { shell.operands.pop().unwrap_or_default() } else { "." };
    let mut items = if side == Side::Local {
        vec![shell.spell_out(name, side)?]
    } else {
        shell.expand(name, side)?
    };
    items.pop().filter(|_| items.is_empty()).ok_or_else(|| fault(name, "Too many matches"))
}

/// The files that the operands name, and if `opens_directories` those in them. All must exist.
fn files(shell: &Shell<'_>, side: Side, opens_directories: bool) -> Result<Vec<(Place, Status)>> {
    let mut files = Vec::new();
    for name in &shell.operands {
        for (place, status) in shell.expand(name, side)? {
            match status.ok_or_else(|| fault(&place, MISSING))? {
                status if !status.is_directory() => files.push((place, status)),
                _ if opens_directories => {
                    files.extend(
                        place
                            .list()
                            .at(&place)?
                            .into_iter()
                            .filter(|(_, status)| !status.is_directory()),
                    );
                }
                _ => return Err(fault(&place, IS_DIRECTORY)),
            }
        }
    }
    Ok(files)
}

/// Calls `send` with each source, and with its target: the destination, or a name inside it.
fn transfer(
    shell: &mut Shell<'_>,
    [from, to]: [Side; 2],
    send: impl Fn(&mut Shell<'_>, &(Place, Status), &Place) -> Result<()>,
) -> Result<()> {
    let is_spelt_as_directory =
        shell.operands.len() > 1 && shell.operands.last().is_some_and(|name| name.ends_with('/'));
    let ((directory, status), sources) = (destination(shell, to)?, shell.items(from));
    let is_into = status.is_some_and(|status| status.is_directory());
    match status {
        None if sources.len() > 1 => return Err(fault(&directory, MISSING)),
        None if is_spelt_as_directory => ensure_parent(&directory, &directory)?,
        None => ensure_parent(&directory, &directory.parent())?,
        Some(_) if sources.len() > 1 && !is_into => return Err(fault(&directory, NOT_DIRECTORY)),
        Some(_) => {}
    }
    shell.each(sources, |shell, (source, status)| {
        let status = status.ok_or_else(|| fault(&source, MISSING))?;
        let real_source = real_path(&source)?;
        let name = source.name().or(real_source.file_name()).unwrap_or_default();
        let target = if is_into { directory.child(name) } else { directory.clone() };
        // Two clusters may well have one path.
        let is_apart =
            [&source, &target].iter().all(|place| place.store().uri().starts_with("hdfs:"))
                && source.store().uri() != target.store().uri()
                && real_path(&target)? == real_source
                && !shell.has("-f");
        match real_path(&target)?.strip_prefix(&real_source) {
            _ if is_apart => send(shell, &(source, status), &target),
            Ok(below) if !below.as_os_str().is_empty() => {
                bail!("`{source}' to `{target}': is a subdirectory of itself")
            }
            Ok(_) if status.is_directory() || shell.has("-f") => {
                bail!("`{source}' to `{target}': are identical")
            }
            _ => send(shell, &(source, status), &target),
        }
    })
}

/// Where `place` is, whichever names and links lead there.
fn real_path(place: &Place) -> Result<PathBuf> {
    let locate = |own: &Place| own.locate().map_err(|error| fault(place, error));
    Ok(match (place.name(), locate(&place.parent())?) {
        (Some(name), parent) if !parent.is_remote() => {
            Location::new(parent.identity().join(name))?.identity()
        }
        _ => locate(place)?.identity(),
    })
}

fn copy_and_remove(shell: &mut Shell<'_>, source: &(Place, Status), target: &Place) -> Result<()> {
    let had_failed = std::mem::take(&mut shell.has_failed);
    let result = copy(shell, source, target, true);
    let is_whole = result.is_ok() && !shell.has_failed;
    shell.has_failed |= had_failed;
    if is_whole { source.0.store().remove(&source.0.path(), true).at(&source.0) } else { result }
}

/// Copies a file or a tree. It must be durable if the source is about to go.
fn copy(
    shell: &mut Shell<'_>,
    (source, status): &(Place, Status),
    target: &Place,
    is_durable: bool,
) -> Result<()> {
    let mut manner =
        Manner { existing: replacing(shell), keeps_attributes: shell.has("-p"), is_durable };
    if !status.is_directory() {
        return manner.copy_file(source, status, target);
    }
    let old = target.status().at(target)?;
    if old.is_some_and(|existing| !existing.is_directory()) {
        return Err(fault(target, if shell.has("-f") { NOT_DIRECTORY } else { EXISTS }));
    }
    ensure_no_loop(source, status, target)?;
    target.store().create_directories(&target.path()).at(target)?;
    if old.is_none() && manner.existing == Existing::Refuse {
        manner.existing = Existing::Unlikely;
    }
    let entries = source.list().at(source)?;
    let inside = |child: &Place| target.child(child.name().unwrap_or_default());
    let copy_if_small = |(child, status): &(Place, Status)| {
        let is_small = status.kind == EntryKind::File && status.length <= SMALL_FILE_BYTES;
        is_small.then(|| manner.copy_file(child, status, &inside(child)))
    };
    let latency = source.store().latency().max(target.store().latency());
    let copied = at_once::map(latency, &entries, copy_if_small);
    shell.each(
        entries.iter().zip(copied),
        |shell, (entry @ (child, status), copied)| match copied {
            Some(result) => result,
            // Reading it might never end.
            None if status.kind == EntryKind::Special => Err(fault(child, "Is a pipe or a device")),
            None => copy(shell, entry, &inside(child), is_durable),
        },
    )?;
    manner.finish(source, status, target)
}

/// How each file is copied.
struct Manner {
    existing: Existing,
    keeps_attributes: bool,
    is_durable: bool,
}

impl Manner {
    fn copy_file(&self, source: &Place, status: &Status, target: &Place) -> Result<()> {
        if self.existing != Existing::Unlikely
            && target.status().at(target)?.is_some_and(|existing| existing.is_directory())
        {
            return Err(fault(target, EXISTS));
        }
        let bytes = open(source, *status, 0)?;
        write(target, self.existing, self.is_durable, |file| {
            pour_into(bytes, source, file, target)
        })?;
        self.finish(source, status, target)
    }

    fn finish(&self, source: &Place, status: &Status, target: &Place) -> Result<()> {
        if !self.keeps_attributes {
            return Ok(());
        }
        let [owner, group] = source.store().ownership(&source.path(), status).at(source)?;
        let set = |attribute| target.store().set(&target.path(), attribute);
        // As with `cp -p`, one who may not give files away keeps them.
        let _ = set(Attribute::Owner(&owner)).and(set(Attribute::Group(&group)));
        set(Attribute::Times(status.modified, status.accessed))
            .and(set(Attribute::Mode(status.mode)))
            .at(target)
    }
}

fn ensure_no_loop(directory: &Place, status: &Status, target: &Place) -> Result<()> {
    if status.is_linked {
        if directory.locate()?.leads_in_a_circle() {
            return Err(anyhow!("`{directory}': Is a link to a directory that holds it"));
        }
        if real_path(target)?.starts_with(real_path(directory)?) {
            return Err(anyhow!("`{directory}': Is a link to a directory that holds its copy"));
        }
    }
    Ok(())
}

fn replacing(shell: &Shell<'_>) -> Existing {
    if shell.has("-f") { Existing::Replace } else { Existing::Refuse }
}

fn write(
    target: &Place,
    existing: Existing,
    is_durable: bool,
    fill: impl FnOnce(&mut dyn NewFile) -> Result<()>,
) -> Result<()> {
    let mut file = target.store().create(&target.path(), existing).at(target)?;
    fill(&mut *file)?;
    file.close(is_durable).at(target)
}

fn pour_into(
    bytes: impl Read,
    source: impl std::fmt::Display,
    file: &mut dyn NewFile,
    target: &Place,
) -> Result<()> {
    pour(bytes, source, |bytes| file.write_all(bytes).at(target)).map(drop)
}
