//! Shows how a job is going: as bars on a terminal, and elsewhere as a line now and then.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use console::Term;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::{IS_QUIET, inform, speaks_as_hadoop, visible};
use crate::UserCounters;

/// A job that is shorter than this shows no bars, and they change no more often.
const FRAME: Duration = Duration::from_millis(200);

/// Lines come twice as far apart each time, from the first of these up to the second.
const LINE_PAUSES: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(60)];

const BAR_STEPS: u64 = 1000;

static SCREEN: OnceLock<MultiProgress> = OnceLock::new();

/// Has any bars make way for what `print` prints.
pub(super) fn out_of_the_way<T>(print: impl FnOnce() -> T) -> T {
    match SCREEN.get() {
        Some(screen) => screen.suspend(print),
        None => print(),
    }
}

/// How one stage stands.
struct Row {
    name: &'static str,
    bytes: u64,
    start: Instant,
    share: f64,
    /// Its throughput, and the time that it has left or has taken.
    pace: String,
    bar: Option<ProgressBar>,
}

/// The display of one job.
pub(crate) struct Progress {
    has_bars: bool,
    /// When to show something next, and how long to wait after that.
    next: Instant,
    pause: Duration,
    rows: Vec<Row>,
    /// Under the bars: counters and a status.
    notes: Option<ProgressBar>,
}

impl Progress {
    /// One, unless the user is not to see any.
    pub(crate) fn new() -> Option<Self> {
        let has_bars = std::io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|own| own != "dumb");
        let pause = if has_bars { FRAME } else { LINE_PAUSES[0] };
        let is_wanted = !IS_QUIET.load(Ordering::Relaxed) && !speaks_as_hadoop();
        is_wanted.then(|| Self {
            has_bars,
            next: Instant::now() + pause,
            pause,
            rows: Vec::new(),
            notes: None,
        })
    }

    /// How fresh its news should be.
    pub(crate) fn pace(&self) -> Duration {
        if self.has_bars { FRAME } else { LINE_PAUSES[0] / 4 }
    }

    /// Takes away all bars.
    pub(crate) fn clear(&mut self) {
        (self.rows, self.notes) = (Vec::new(), None);
    }

    /// Adds a stage that has about so many `bytes` to read.
    pub(crate) fn begin_stage(&mut self, name: &'static str, bytes: u64) {
        self.rows.push(Row {
            name,
            bytes,
            start: Instant::now(),
            share: 0.0,
            pace: String::new(),
            bar: None,
        });
    }

    /// Notes that this `share` of the latest stage is done.
    pub(crate) fn advance(&mut self, share: f64) {
        let Some(row) = self.rows.last_mut() else { return };
        row.share = share;
        let seconds = row.start.elapsed().as_secs_f64().max(1e-3);
        let throughput = ByteSize((share * row.bytes as f64 / seconds) as u64);
        row.pace = match share {
            1.0.. => format!("{throughput}/s, took {seconds:.1} s"),
            0.001.. => format!("{throughput}/s, {} left", span(seconds * (1.0 - share) / share)),
            _ => "starting".to_owned(),
        };
    }

    pub(crate) fn is_due(&self) -> bool {
        Instant::now() >= self.next
    }

    pub(crate) fn show(&mut self, counters: &UserCounters, status: Option<&str>) {
        let counters =
            counters.iter().map(|(group, name, value)| format!("{group}/{name}={value}"));
        let notes = counters.chain(status.map(|status| format!("status: {status}")));
        let notes: Vec<_> = notes.map(|note| visible(note).replace(['\t', '\n'], " ")).collect();
        if self.has_bars {
            self.draw(&notes);
        } else if let Some(Row { name, share, pace, .. }) = self.rows.last() {
            let notes: String = notes.iter().flat_map(|note| ["; ", note]).collect();
            inform(format_args!("{name} {:.0}%, {pace}{notes}", 100.0 * share));
            self.pause = (2 * self.pause).min(LINE_PAUSES[1]);
        }
        self.next = Instant::now() + self.pause;
    }

    fn draw(&mut self, notes: &[String]) {
        // The usual target would draw nothing under NO_COLOR.
        let target = || ProgressDrawTarget::term_like(Box::new(Term::buffered_stderr()));
        let screen = SCREEN.get_or_init(|| MultiProgress::with_draw_target(target()));
        let new_bar = |template: &str| {
            let style = ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            ProgressBar::with_draw_target(Some(BAR_STEPS), ProgressDrawTarget::hidden())
                .with_style(style.progress_chars("=> "))
                .with_finish(ProgressFinish::AndClear)
        };
        let below = self.notes.get_or_insert_with(|| screen.add(new_bar("{msg}")));
        let width = usize::from(Term::stderr().size().1).saturating_sub(3);
        let lines =
            notes.iter().map(|note| format!("  {}", console::truncate_str(note, width, "…")));
        below.set_message(lines.collect::<Vec<_>>().join("\n"));
        for row in &mut self.rows {
            let template = "{prefix:6} [{bar:28.cyan}] {percent:>3}% {wide_msg}";
            let bar = row.bar.get_or_insert_with(|| {
                screen.insert_before(below, new_bar(template).with_prefix(row.name))
            });
            bar.set_position((row.share * BAR_STEPS as f64) as u64);
            bar.set_message(row.pace.clone());
        }
    }
}

fn span(seconds: f64) -> String {
    match seconds.ceil() as u64 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds => format!("{:.1} h", seconds as f64 / 3600.0),
    }
}
