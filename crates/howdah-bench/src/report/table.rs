//! Results as rows of Markdown.

use crate::case::{Case, Role, Target};
use crate::results::{Entry, Figures, Outcome, Results};

/// No shape may cost more than this many times what its neighbour does.
const CLIFF: f64 = 3.0;

const MOST_SERIAL_PERCENT: f64 = 3.0;

pub(crate) const HEAD: &str =
    "| Case | Job | Through | Seconds | Cores | MiB | Against |\n|---|---|---|--:|--:|--:|---|\n";

/// A row for each of Howdah's interfaces.
pub(crate) fn rows(case: &Case, outcome: &Outcome, results: &Results) -> String {
    let mut rows = String::new();
    for (index, (entry, own)) in outcome.of(Role::Howdah).enumerate() {
        let is_shown = |other: &&Entry| match other.role {
            Role::Peer | Role::Bare => true,
            Role::Variant => index == 0,
            Role::OtherBuild => other.name == entry.name,
            Role::Howdah | Role::OneCore => false,
        };
        let mut others = Vec::from_iter(outcome.entries.iter().filter(is_shown));
        let seconds = |other: &Entry| other.figures.map_or(f64::MAX, |own| own.seconds);
        others.sort_by(|a, b| seconds(a).total_cmp(&seconds(b)));
        let mut against = Vec::from_iter(others.iter().map(|other| compare(own, other)));
        let neighbour = case.neighbour.and_then(|name| results.get(name));
        if let Some(cost) = neighbour.and_then(|usual| outcome.cost_beside(usual, &entry.name)) {
            against.push(judge(format!("costs {cost:.1}"), cost <= CLIFF, &CLIFF.to_string()));
        }
        let [name, job] = if index == 0 { [&*case.name, &case.job] } else { ["", ""] };
        rows += &format!(
            "| {name} | {job} | {} | {:.*} | {:.1} | {} | {} |\n",
            entry.name,
            if own.seconds < 1.0 { 3 } else { 2 },
            own.seconds,
            own.busy_cores(),
            peak(own, entry.target),
            against.join(", ")
        );
    }
    match rows.is_empty() {
        true => {
            format!("| {} | {} | | | | | its input or tool is missing |\n", case.name, case.job)
        }
        false => rows,
    }
}

/// The cases that have also run on one core.
pub(super) fn scaling<'a>(outcomes: impl Iterator<Item = (&'a Case, &'a Outcome)>) -> String {
    let row = |(case, outcome): (&Case, &Outcome)| {
        let ((_, own), (one, _)) =
            (outcome.of(Role::Howdah).next()?, outcome.of(Role::OneCore).next()?);
        let percent = 100.0 * own.serial_share();
        let goal = format!("{MOST_SERIAL_PERCENT}%");
        let share = judge(format!("{percent:.1}%"), percent < MOST_SERIAL_PERCENT, &goal);
        Some(format!("| {} | {} | {share} |\n", case.name, compare(own, one)))
    };
    let rows: String = outcomes.filter_map(row).collect();
    format!("| Case | Against | Serial share |\n|---|---|--:|\n{rows}")
}

/// The geometric mean over the rows in which Howdah is to be at least twice as fast as any peer.
pub(super) fn mean<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> String {
    let mut ratios = Vec::new();
    for outcome in outcomes {
        let Some((peer, fastest)) = outcome.fastest_peer() else { continue };
        // Hadoop alone would flatter the mean.
        if matches!(peer.target, Some(Target::Faster(2.0..10.0))) {
            ratios.extend(outcome.of(Role::Howdah).map(|(_, own)| fastest.seconds / own.seconds));
        }
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let below = |least| ratios.iter().filter(|ratio| **ratio < least).count();
    format!(
        "Over the {} rows in which the engine takes the time, Howdah is on a geometric mean {} as \
         fast\nas the fastest peer. Of these, {} are under 2x, and {} under 1x.\n",
        ratios.len(),
        judge(times(mean), mean >= 3.0, "3x"),
        below(2.0),
        below(1.0)
    )
}

pub(super) fn times(ratio: f64) -> String {
    format!("{ratio:.*}x", [2, 1, 0][usize::from(ratio >= 2.0) + usize::from(ratio >= 10.0)])
}

fn compare(howdah: Figures, other: &Entry) -> String {
    let name = if other.role == Role::OtherBuild { "the other build" } else { &other.name };
    let Some(own) = other.figures else { return format!("{name} is missing") };
    let ratio = own.seconds / howdah.seconds;
    let plain = format!("{name} {}", times(ratio));
    match other.target {
        None => plain,
        Some(Target::Faster(least)) => judge(plain, ratio >= least, &format!("{least}x")),
        Some(Target::Within(most)) => {
            let over = 100.0 * (1.0 / ratio - 1.0);
            judge(format!("{name} {over:+.0}%"), over <= most, &format!("{most:+}%"))
        }
        Some(Target::WithinMilliseconds(most)) => {
            let over = 1e3 * (howdah.seconds - own.seconds);
            judge(format!("{name} {over:+.0} ms"), over <= most, &format!("{most:+} ms"))
        }
        Some(Target::PeakMebibytes(_)) => format!("{plain} at {} MiB", peak(own, other.target)),
    }
}

fn peak(own: Figures, target: Option<Target>) -> String {
    let most = if let Some(Target::PeakMebibytes(most)) = target { most } else { f64::MAX };
    judge(format!("{:.0}", own.mebibytes()), own.mebibytes() <= most, &most.to_string())
}

fn judge(figure: String, is_met: bool, goal: &str) -> String {
    if is_met { figure } else { format!("**{figure}** (misses {goal})") }
}
