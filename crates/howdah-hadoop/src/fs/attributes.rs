//! `-stat`, `-test`, `-chmod`, `-chown` and `-chgrp`.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, bail};
use howdah_config::input::LOCAL_BLOCK_BYTES;
use howdah_io::glob;
use howdah_io::store::{Attribute, Place, Status};
use jiff::tz::TimeZone;

use super::list::clock;
use super::mode;
use super::shell::{At, MISSING, Misuse, Shell, Side, fault};

pub(super) fn stat(shell: &mut Shell<'_>) -> Result<()> {
    let format = if shell.operands[0].contains('%') { shell.operands.remove(0) } else { "%y" };
    if shell.operands.is_empty() {
        bail!(Misuse("Not enough arguments: expected 1 but got 0".to_owned()));
    }
    shell.each_below(&|shell, place, status| {
        let (mut line, mut characters) = (String::new(), format.chars());
        while let Some(character) = characters.next() {
            match character {
                '%' => line.extend(
                    characters.next().map(|letter| fact(letter, place, status)).transpose()?,
                ),
                _ => line.push(character),
            }
        }
        shell.print(line)
    })
}

/// What `%` and `letter` stand for.
fn fact(letter: char, place: &Place, status: Status) -> Result<String> {
    let ownership = || place.store().ownership(&place.path(), &status).at(place);
    let date = |time| clock(time, &TimeZone::system(), "%F %T");
    let milliseconds = |time: SystemTime| {
        time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis().to_string()
    };
    Ok(match letter {
        'a' => format!("{:o}", status.mode),
        'A' => mode::letters(status.mode),
        'b' => status.length.to_string(),
        'F' => if status.is_directory() { "directory" } else { "regular file" }.to_owned(),
        'g' => ownership()?[1].clone(),
        'n' => place.path().file_name().unwrap_or_default().display().to_string(),
        'o' => status.block_size.unwrap_or(LOCAL_BLOCK_BYTES).to_string(),
        'r' => status.replication.to_string(),
        'u' => ownership()?[0].clone(),
        'x' => date(status.accessed),
        'X' => milliseconds(status.accessed),
        'y' => date(status.modified),
        'Y' => milliseconds(status.modified),
        other => other.to_string(),
    })
}

pub(super) fn test(shell: &mut Shell<'_>) -> Result<()> {
    let flags: Vec<_> = ["-d", "-e", "-f", "-s", "-w", "-r", "-z"]
        .into_iter()
        .filter(|flag| shell.has(flag))
        .collect();
    let [flag] = flags[..] else {
        bail!(Misuse(
            if flags.is_empty() { "No test flag given" } else { "Only one test flag is allowed" }
                .to_owned()
        ));
    };
    let items = shell.items(Side::Default);
    shell.each(items, |shell, (place, status)| {
        let holds = match (flag, status) {
            (_, None) if glob::is_pattern(&place.to_string()) => {
                return Err(fault(&place, MISSING));
            }
            (_, None) => false,
            ("-d", Some(status)) => status.is_directory(),
            ("-f", Some(status)) => !status.is_directory(),
            ("-s", Some(status)) => status.length > 0,
            ("-z", Some(status)) => status.length == 0,
            ("-w" | "-r", _) => place.store().permits(&place.path(), flag == "-w").at(&place)?,
            _ => true,
        };
        shell.has_failed |= !holds;
        Ok(())
    })
}

pub(super) fn chmod(shell: &mut Shell<'_>) -> Result<()> {
    let spec = shell.operands.remove(0);
    if mode::apply(spec, 0, false).is_none() {
        bail!(Misuse(format!("chmod : mode '{spec}' does not match the expected pattern.")));
    }
    shell.each_below(
        &|_, place, status| match mode::apply(spec, status.mode, status.is_directory()) {
            Some(mode) if mode != status.mode => {
                place.store().set(&place.path(), Attribute::Mode(mode)).at(place)
            }
            _ => Ok(()),
        },
    )
}

pub(super) fn setrep(shell: &mut Shell<'_>) -> Result<()> {
    let text = shell.operands.remove(0);
    let copies = text.parse().ok().filter(|&copies| copies > 0);
    let copies = copies.ok_or_else(|| Misuse("replication must be a positive integer".into()))?;
    shell.with_flag("-R").each_below(&|shell, place, status| {
        if status.is_directory() {
            return Ok(());
        }
        place.store().set(&place.path(), Attribute::Replication(copies)).at(place)?;
        shell.print(format_args!("Replication {copies} set: {place}"))
    })
}

pub(super) fn chown(shell: &mut Shell<'_>) -> Result<()> {
    let spec = shell.operands.remove(0).trim();
    let (owner, group) = spec.split_once(':').unwrap_or((spec, ""));
    set_ownership(shell, spec, owner, group)
}

pub(super) fn chgrp(shell: &mut Shell<'_>) -> Result<()> {
    let group = shell.operands.remove(0).trim();
    set_ownership(shell, group, "", group)
}

/// An empty name is left as it is.
fn set_ownership(shell: &mut Shell<'_>, spec: &str, owner: &str, group: &str) -> Result<()> {
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || "-+_./@".contains(character);
    if [owner, group] == ["", ""] || ![owner, group].concat().chars().all(is_allowed) {
        bail!(Misuse(format!("'{spec}' does not match expected pattern for [owner][:group].")));
    }
    let changes = [(owner, Attribute::Owner(owner)), (group, Attribute::Group(group))];
    shell.each_below(&|_, place, _| {
        let mut named = changes.iter().filter(|(name, _)| !name.is_empty());
        named.try_for_each(|(_, attribute)| place.store().set(&place.path(), *attribute).at(place))
    })
}
