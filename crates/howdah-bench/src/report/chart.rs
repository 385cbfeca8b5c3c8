//! The README's chart and table: the headline cases beside their fastest peers.

use super::table::times;
use crate::case::Role;
use crate::results::Results;

/// Each case, and what the README calls it.
const HEADLINES: [(&str, &str); 8] = [
    ("1-GB", "Streaming: sort 1 GB"),
    ("urls-by-count", "Streaming: sort 1 GB by key fields"),
    ("wordcount", "Streaming: Python word count, 100 MB"),
    ("typed-wordcount", "Rust: count 1 GB of words"),
    ("typed-sort", "Rust: sort 1 GB"),
    ("typed-sum", "Rust: add up 1 GB by key"),
    ("typed-log-filter", "Rust: filter 1 GB of logs"),
    ("spark-wordcount", "Rust on Spark: count 2 GB of words"),
];

const WIDTH: f64 = 760.0;
const LABELS_WIDTH: f64 = 270.0;
const LONGEST_BAR: f64 = 340.0;
const ROW_HEIGHT: f64 = 46.0;

struct Headline<'a> {
    label: &'a str,
    seconds: f64,
    peer: &'a str,
    peer_seconds: f64,
}

fn headlines(results: &Results) -> impl Iterator<Item = Headline<'_>> {
    HEADLINES.iter().filter_map(|(name, label)| {
        let outcome = results.get(*name)?;
        let ((_, own), (peer, its)) = (outcome.of(Role::Howdah).next()?, outcome.fastest_peer()?);
        Some(Headline { label, seconds: own.seconds, peer: &peer.name, peer_seconds: its.seconds })
    })
}

pub(super) fn table(results: &Results) -> String {
    let row = |Headline { label, seconds, peer, peer_seconds }| {
        format!("| {label} | {seconds:.2} s | {peer} | {} |\n", times(peer_seconds / seconds))
    };
    let rows: String = headlines(results).map(row).collect();
    format!("| Job | Howdah | Fastest peer | Howdah's lead |\n|---|--:|---|--:|\n{rows}")
}

/// Two bars for each case, of which the slower has the full length.
pub(super) fn svg(results: &Results) -> String {
    let (mut shapes, mut top) = (String::new(), 16.0);
    for Headline { label, seconds, peer, peer_seconds } in headlines(results) {
        shapes += &format!("<text x=\"12\" y=\"{}\">{label}</text>\n", top + 21.0);
        let bars =
            [("Howdah", seconds, "#0b6e99", top), (peer, peer_seconds, "#b8bec6", top + 17.0)];
        for (name, own, colour, y) in bars {
            let length = (LONGEST_BAR * own / seconds.max(peer_seconds)).round();
            shapes += &format!(
                "<rect x=\"{LABELS_WIDTH}\" y=\"{y}\" width=\"{length}\" height=\"15\" fill=\"{colour}\"/>\n\
                 <text x=\"{}\" y=\"{}\">{name}, {own:.2} s</text>\n",
                LABELS_WIDTH + length + 6.0,
                y + 12.0
            );
        }
        top += ROW_HEIGHT;
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{top}\" \
         font-family=\"sans-serif\" font-size=\"13\" fill=\"#1f2328\">\n\
         <title>The time of Howdah and of its fastest peer</title>\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{shapes}</svg>\n"
    )
}
