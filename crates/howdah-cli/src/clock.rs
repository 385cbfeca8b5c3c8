//! A job's times, as users read them.

use howdah_runtime::history::{self, JobRecord, State};

/// A time in milliseconds since 1970, as this machine's clock would show it.
pub(crate) fn local_time(milliseconds: i64) -> String {
    let time = jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default();
    jiff::ZonedDateTime::new(time, jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
}

/// How long `job` took or has run for, if that is known.
pub(crate) fn duration(job: &JobRecord) -> String {
    let end = job.end.or((job.state == State::Running).then(history::now));
    end.map_or("-".to_owned(), |end| format!("{:.2} s", (end - job.start) as f64 / 1000.0))
}
