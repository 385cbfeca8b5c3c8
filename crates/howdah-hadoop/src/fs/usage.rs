//! `-du` and `-count`.

use anyhow::Result;
use howdah_io::store::{Place, Status};

use super::shell::{At, Shell};

/// `number` as it is, or under `-h` as in `1.5 K`.
pub(super) fn size(shell: &Shell<'_>, number: u64) -> String {
    if shell.has("-h") { in_units(number) } else { number.to_string() }
}

fn in_units(number: u64) -> String {
    let tenths = |power: u32| (10.0 * number as f64 / 1024_f64.powi(power as i32)).round();
    let Some(power) = (1..=6).find(|&power| number >= 1024 && tenths(power) < 10_240.0) else {
        return number.to_string();
    };
    let unit = char::from(b" KMGTPE"[power as usize]);
    let decimals = usize::from(!number.is_multiple_of(1024_u64.pow(power)));
    format!("{:.decimals$} {unit}", tenths(power) / 10.0)
}

/// The directories, files and bytes at and below `place`. Links below it are not followed.
fn summary(place: &Place, status: Status) -> Result<[u64; 4]> {
    if !status.is_directory() {
        return Ok([0, 1, status.length, status.length * u64::from(status.replication)]);
    }
    let mut sums = [1, 0, 0, 0];
    for (child, status) in place.list().at(place)? {
        let own = if status.is_directory() && status.is_linked {
            [1, 0, 0, 0]
        } else {
            summary(&child, status)?
        };
        sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
    }
    Ok(sums)
}

pub(super) fn du(shell: &mut Shell<'_>) -> Result<()> {
    let mut rows = Vec::new();
    shell.each_existing(|shell, place, status| {
        let is_opened = status.is_directory() && !shell.has("-s");
        let entries =
            if is_opened { place.list().at(place)? } else { vec![(place.clone(), status)] };
        shell.each(entries, |shell, (place, status)| {
            let [.., bytes, consumed] = summary(&place, status)?.map(|number| size(shell, number));
            rows.push([bytes, consumed, place.to_string()]);
            Ok(())
        })
    })?;
    if shell.has("-v") && !rows.is_empty() {
        rows.insert(
            0,
            ["SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"].map(str::to_owned),
        );
    }
    let [first, second] =
        [0, 1].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    rows.iter().try_for_each(|[bytes, consumed, name]| {
        shell.print(format_args!("{bytes:first$}  {consumed:second$}  {name}"))
    })
}

pub(super) fn count(shell: &mut Shell<'_>) -> Result<()> {
    let print = |shell: &mut Shell<'_>,
                 [a, b, c, d]: [&str; 4],
                 [directories, files, bytes]: [String; 3],
                 name: &str| {
        let quotas = (shell.has("-q") || shell.has("-u"))
            .then(|| format!("{a:>12} {b:>15} {c:>15} {d:>15} "));
        let counts =
            (!shell.has("-u")).then(|| format!("{directories:>12} {files:>12} {bytes:>18} "));
        shell.print(format_args!(
            "{}{}{name}",
            quotas.unwrap_or_default(),
            counts.unwrap_or_default()
        ))
    };
    if shell.has("-v") {
        let counts = ["DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"].map(str::to_owned);
        print(shell, ["QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA"], counts, "PATHNAME")?;
    }
    shell.each_existing(|shell, place, status| {
        let [directories, files, bytes, _] =
            summary(place, status)?.map(|number| size(shell, number));
        print(
            shell,
            ["none", "inf", "none", "inf"],
            [directories, files, bytes],
            &place.to_string(),
        )
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_are_rounded_as_hadoop_rounds_them() {
        let sizes = [0, 1023, 1024, 1025, 1280, (1 << 20) - 1, 3 << 30].map(super::in_units);
        assert_eq!(sizes, ["0", "1023", "1 K", "1.0 K", "1.3 K", "1.0 M", "3 G"]);
    }
}
