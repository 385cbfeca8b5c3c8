//! `-mkdir`, `-touch`, `-touchz`, `-rm` and `-rmdir`.

use std::io::ErrorKind;
use std::time::SystemTime;

use anyhow::Result;
use howdah_config::paths;
use howdah_io::glob;
use howdah_io::store::{Attribute, Existing, Place};
use howdah_runtime::terminal;

use super::shell::{
    At, EXISTS, IS_DIRECTORY, MISSING, NOT_DIRECTORY, Shell, Side, fault, qualified,
};

pub(super) fn mkdir(shell: &mut Shell<'_>) -> Result<()> {
    let items = shell.items(Side::Default);
    shell.each(items, |shell, (place, _)| {
        // An earlier operand may have created it since.
        match place.status().at(&place)? {
            Some(status) if !status.is_directory() => Err(fault(&place, NOT_DIRECTORY)),
            Some(_) if shell.has("-p") || is_standing(&place) => Ok(()),
            Some(_) => Err(fault(&place, EXISTS)),
            None if !shell.has("-p") && place.parent().status().at(&place)?.is_none() => {
                Err(fault(qualified(&place.parent()), MISSING))
            }
            None => place.store().create_directories(&place.path()).at(&place),
        }
    })
}

/// Whether the stand-in may have made `place` by itself, so that a script cannot know that it exists.
fn is_standing(place: &Place) -> bool {
    place.locate().is_ok_and(|location| location.is_in_stand_in())
        && paths::standing_directories().iter().any(|directory| directory.starts_with(place.path()))
}

/// Fails unless the directory exists that `place` would be created in.
pub(super) fn ensure_parent(place: &Place, directory: &Place) -> Result<()> {
    match directory.status().at(place)? {
        Some(_) => Ok(()),
        None => Err(fault(place, format_args!("{MISSING}: `{}'", qualified(place)))),
    }
}

pub(super) fn touchz(shell: &mut Shell<'_>) -> Result<()> {
    touch_files(shell, false)
}

pub(super) fn touch(shell: &mut Shell<'_>) -> Result<()> {
    touch_files(shell, true)
}

fn touch_files(shell: &mut Shell<'_>, takes_any: bool) -> Result<()> {
    let (items, now) = (shell.items(Side::Default), SystemTime::now());
    shell.each(items, |_, (place, status)| match status {
        Some(_) if takes_any => {
            place.store().set(&place.path(), Attribute::Times(now, now)).at(&place)
        }
        Some(status) if status.is_directory() => Err(fault(&place, IS_DIRECTORY)),
        Some(status) if status.length > 0 => Err(fault(&place, "Not a zero-length file")),
        None if glob::is_pattern(&place.to_string()) => Err(fault(&place, MISSING)),
        _ => {
            ensure_parent(&place, &place.parent())?;
            place
                .store()
                .create(&place.path(), Existing::Replace)
                .and_then(|file| file.close(false))
                .at(&place)
        }
    })
}

pub(super) fn rm(shell: &mut Shell<'_>) -> Result<()> {
    let (items, is_recursive) = (shell.items(Side::Default), shell.has("-r") || shell.has("-R"));
    shell.each(items, |shell, (place, status)| match status {
        None if shell.has("-f") => Ok(()),
        None => Err(fault(&place, MISSING)),
        Some(status) if status.is_directory() && !is_recursive => Err(fault(&place, IS_DIRECTORY)),
        Some(_)
            if !shell.has("-skipTrash")
                && let Some(kept) = place.store().trash(&place.path()).at(&place)? =>
        {
            terminal::print(format_args!(
                "Moved: '{}' to trash at: {}{}",
                qualified(&place),
                place.store().uri(),
                kept.display()
            ));
            Ok(())
        }
        Some(_) => {
            match place.store().remove(&place.path(), true) {
                // It may have gone with an earlier operand.
                Err(error) if error.kind() == ErrorKind::NotFound && shell.has("-f") => {
                    return Ok(());
                }
                result => result.at(&place)?,
            }
            // A reader that has gone must not keep the other operands from being removed.
            let _ = shell.print(format_args!("Deleted {place}"));
            Ok(())
        }
    })
}

pub(super) fn rmdir(shell: &mut Shell<'_>) -> Result<()> {
    shell.each_existing(|shell, place, status| match status.is_directory() {
        false => Err(fault(place, NOT_DIRECTORY)),
        true if place.list().at(place)?.is_empty() => {
            place.store().remove(&place.path(), false).at(place)
        }
        true if shell.has("--ignore-fail-on-non-empty") => Ok(()),
        true => Err(fault(place, "Directory is not empty")),
    })
}
