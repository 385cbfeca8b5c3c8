//! `-ls`.

use std::cmp::Reverse;
use std::time::SystemTime;

use anyhow::Result;
use howdah_io::store::{Place, Status};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::mode;
use super::shell::{At, Shell};
use super::usage::size;

/// Columns only ever widen, as in Hadoop.
struct Lister {
    zone: TimeZone,
    /// Of the owner, the group and the length.
    widths: [usize; 3],
}

pub(super) fn ls(shell: &mut Shell<'_>) -> Result<()> {
    let mut lister = Lister { zone: TimeZone::system(), widths: [0, 0, 10] };
    shell.each_existing(|shell, place, status| match status.is_directory() && !shell.has("-d") {
        true => lister.directory(shell, place),
        false => lister.rows(shell, vec![(place.clone(), status)]),
    })
}

/// `time` in `zone`, as `strftime` would lay it out.
pub(super) fn clock(time: SystemTime, zone: &TimeZone, layout: &str) -> String {
    zone.to_datetime(Timestamp::try_from(time).unwrap_or_default()).strftime(layout).to_string()
}

fn time(shell: &Shell<'_>, status: &Status) -> SystemTime {
    if shell.has("-u") { status.accessed } else { status.modified }
}

impl Lister {
    fn directory(&mut self, shell: &mut Shell<'_>, place: &Place) -> Result<()> {
        let mut entries = place.list().at(place)?;
        if !entries.is_empty() && !shell.has("-R") && !shell.has("-C") {
            shell.print(format_args!("Found {} items", entries.len()))?;
        }
        if shell.has("-t") {
            entries.sort_by_key(|(_, status)| Reverse(time(shell, status)));
        } else if shell.has("-S") {
            entries.sort_by_key(|(_, status)| Reverse(status.length));
        }
        if shell.has("-r") {
            entries.reverse();
        }
        self.rows(shell, entries)
    }

    fn rows(&mut self, shell: &mut Shell<'_>, entries: Vec<(Place, Status)>) -> Result<()> {
        let mut rows = Vec::new();
        shell.each(entries, |_, (place, status)| {
            let [owner, group] = place.store().ownership(&place.path(), &status).at(&place)?;
            for (width, text) in
                self.widths.iter_mut().zip([&owner, &group, &status.length.to_string()])
            {
                *width = text.chars().count().max(*width);
            }
            rows.push((place, status, owner, group));
            Ok(())
        })?;
        shell.each(rows, |shell, (place, status, owner, group)| {
            let mut line = place.to_string();
            if shell.has("-q") {
                line = line.replace(char::is_control, "?");
            }
            if !shell.has("-C") {
                let (kind, replicas) = if status.is_directory() { ('d', "-".to_owned()) } else { ('-', status.replication.to_string()) };
                let [owner_width, group_width, length_width] = self.widths;
                line = format!(
                    "{kind}{} {replicas:>3} {owner:owner_width$} {group:group_width$} {:>length_width$} {} {line}",
                    mode::letters(status.mode),
                    size(shell, status.length),
                    clock(time(shell, &status), &self.zone, "%F %R"),
                );
            }
            shell.print(line)?;
            let descends = shell.has("-R") && !shell.has("-d") && status.is_directory() && !status.is_linked;
            if descends { self.directory(shell, &place) } else { Ok(()) }
        })
    }
}
