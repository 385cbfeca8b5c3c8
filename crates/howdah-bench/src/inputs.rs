//! Seeded inputs. Each is generated once and then kept.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use fastrand::Rng;

const VOCABULARY: u64 = 1_000_000;
const DISTINCT_URLS: f64 = 20e6;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Input {
    /// 1 GB of 100-byte lines with random 10-byte keys.
    RandomKeys,
    /// 2 GB and 10 GB of the same.
    MoreRandomKeys,
    MostRandomKeys,
    /// 100 million lines with one key.
    OneKey,
    /// 100 million lines of one word each, all different.
    DistinctWords,
    /// 1 GB of `URL<TAB>count`. The URLs share long prefixes, and some repeat.
    Urls,
    /// 400 MB of the same.
    FewerUrls,
    /// 100 MB of words with Zipf's frequencies.
    Words,
    /// 2 GB, 1 GB and 10 MB of the same.
    MostWords,
    ManyWords,
    FewWords,
    /// 1 GB of weather records in NCDC's layout, in order of year.
    Weather,
    /// 1 GB of a router's syslog, with some lines that are too short.
    RouterLog,
    /// 2,000 files of 10 kB, with lines like those of `RandomKeys`.
    SmallFiles,
    /// 100,000 of 1 kB.
    MostFiles,
    TwoLines,
}

/// The absolute path of `input`, which is generated in `directory` unless it is there.
pub(crate) fn generate(input: Input, seed: u64, scale: f64, directory: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(directory.join(format!("{input:?}-{seed}-{scale}")))?;
    if path.exists() {
        return Ok(path);
    }
    let unfinished = path.with_added_extension("unfinished");
    let random = &mut Rng::with_seed(seed);
    match input {
        Input::RandomKeys => write(&unfinished, 1e9 * scale, || keyed_line(random))?,
        Input::MoreRandomKeys => write(&unfinished, 2e9 * scale, || keyed_line(random))?,
        Input::MostRandomKeys => write(&unfinished, 1e10 * scale, || keyed_line(random))?,
        Input::OneKey => {
            write(&unfinished, 1e9 * scale, || format!("k\t{:07}\n", random.u32(..10_000_000)))?
        }
        Input::DistinctWords => {
            // An odd factor only shuffles the numbers.
            let mut numbers = (0..=u32::MAX).map(|number| number.wrapping_mul(0x9e37_79b1));
            write(&unfinished, 9e8 * scale, || format!("{:08x}\n", numbers.next().unwrap_or(0)))?;
        }
        Input::MostWords => write(&unfinished, 2e9 * scale, || words_line(random))?,
        Input::Urls => write(&unfinished, 1e9 * scale, || url_line(random, scale))?,
        Input::FewerUrls => write(&unfinished, 4e8 * scale, || url_line(random, scale))?,
        Input::FewWords => write(&unfinished, 1e7 * scale, || words_line(random))?,
        Input::Words => write(&unfinished, 1e8 * scale, || words_line(random))?,
        Input::ManyWords => write(&unfinished, 1e9 * scale, || words_line(random))?,
        Input::Weather => {
            let mut years = (0..).map(|line| 1901 + line / 70_000 % 120);
            write(&unfinished, 1e9 * scale, || weather_line(random, years.next().unwrap_or(0)))?;
        }
        Input::RouterLog => write(&unfinished, 1e9 * scale, || log_line(random))?,
        Input::TwoLines => fs_err::write(&unfinished, "Hello You\nHello Me\n")?,
        Input::SmallFiles | Input::MostFiles => {
            let (files, bytes) =
                if matches!(input, Input::MostFiles) { (1e5, 1e3) } else { (2000.0, 1e4) };
            fs_err::create_dir_all(&unfinished)?;
            for file in 0..(files * scale) as usize {
                write(&unfinished.join(format!("{file:05}.txt")), bytes, || keyed_line(random))?;
            }
        }
    }
    fs_err::rename(unfinished, &path)?;
    Ok(path)
}

fn write(path: &Path, bytes: f64, mut line: impl FnMut() -> String) -> Result<()> {
    let mut file = BufWriter::new(fs_err::File::create(path)?);
    let mut written = 0;
    while written < bytes as usize {
        let line = line();
        file.write_all(line.as_bytes())?;
        written += line.len();
    }
    Ok(file.flush()?)
}

fn keyed_line(random: &mut Rng) -> String {
    let character = |position| match position {
        10 => '\t',
        99 => '\n',
        _ => random.alphanumeric(),
    };
    (0..100).map(character).collect()
}

fn url_line(random: &mut Rng, scale: f64) -> String {
    let page = &mut Rng::with_seed(random.u64(..=(DISTINCT_URLS * scale) as u64));
    let (site, section, topic) =
        (word(zipf(page, 8)), word(zipf(page, 40)), word(zipf(page, 2000)));
    let (id, count) = (page.u32(..100_000_000), zipf(random, 100_000));
    format!(
        "https://www.example-{site}.com/catalog/products/{section}/{topic}/item-{id:08}.html\t{count}\n"
    )
}

fn words_line(random: &mut Rng) -> String {
    let words: Vec<String> =
        (0..random.usize(4..16)).map(|_| word(zipf(random, VOCABULARY))).collect();
    words.join(" ") + "\n"
}

fn weather_line(random: &mut Rng, year: u32) -> String {
    let tenths =
        if random.u8(..50) == 0 { 9999 } else { random.i32(-400..200) + random.i32(0..300) };
    let quality = char::from(b"1111111111111111045923"[random.usize(..22)]);
    let tail = [12, 42, 42, 73][random.usize(..4)];
    let mut digits = |count| (0..count).map(|_| random.digit(10)).collect::<String>();
    format!("{}{year}{}{tenths:+05}{quality}{}\n", digits(15), digits(68), digits(tail))
}

fn log_line(random: &mut Rng) -> String {
    let month = ["Jan", "Apr", "Jul", "Oct"][random.usize(..4)];
    let (day, hour, minute, second) =
        (random.u8(1..29), random.u8(..24), random.u8(..60), random.u8(..60));
    let station = [(); 6].map(|()| format!("{:02X}", random.u8(..))).join(":");
    let event = match random.u8(..20) {
        0 => "kernel: link up".to_owned(),
        1..10 => format!("hostapd: wlan0: STA {station}"),
        10..15 => format!("hostapd: wlan0: STA {station} IEEE 802.11: associated"),
        _ => format!("hostapd: wlan1: STA {station} WPA: group key handshake completed (RSN)"),
    };
    format!("{month} {day:2} {hour:02}:{minute:02}:{second:02} {event}\n")
}

/// A rank from 1 to `most`, with a probability of about 1 / rank.
fn zipf(random: &mut Rng, most: u64) -> u64 {
    ((most + 1) as f64).powf(random.f64()) as u64
}

/// The word of that rank. As in real text, the frequent ones are short.
fn word(rank: u64) -> String {
    let mut random = Rng::with_seed(rank);
    let length = 2 + rank.ilog10() as usize + random.usize(..4);
    (0..length).map(|_| random.lowercase()).collect()
}
