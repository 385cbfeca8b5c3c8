//! What the lines of an input look like.

use fastrand::Rng;

const VOCABULARY: u64 = 1_000_000;

/// There are about as many customers as `Customers` has lines in 40 MB.
const CUSTOMERS: u64 = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    /// 100 bytes with a random key of 10.
    RandomKeys,
    /// The same with keys that rise, fall, are all equal, or are equal in every other line.
    Sorted,
    Reversed,
    EqualKeys,
    HotKey,
    /// One letter.
    TinyRecords,
    /// 1 MB with a random key.
    HugeRecords,
    /// 250 bytes, whose keys differ only after the first 200.
    SharedHead,
    /// Cyrillic and Chinese words, of which the first two are the key.
    NonAscii,
    /// 10 bytes with one key.
    OneKey,
    /// One word each, all different.
    DistinctWords,
    /// `URL<TAB>count`. The URLs share long prefixes, and some repeat.
    Urls,
    /// Words with Zipf's frequencies.
    Words,
    /// `LongValueSum:word<TAB>count`.
    Aggregates,
    /// Weather records in NCDC's layout, in order of year.
    Weather,
    /// A router's syslog, with some lines that are too short.
    RouterLog,
    /// A web server's visits: between tabs, as CSV with a header and some quotes, and as JSON.
    Visits,
    VisitsCsv,
    VisitsJson,
    /// An XML element.
    Pages,
    /// Two tables of CSV that share their first column.
    Orders,
    Customers,
    /// A page and another that it links to. Some get many links.
    Links,
    /// So many decimals between commas.
    Vectors(usize),
}

impl Shape {
    /// The line of that `number` in a file of so many `bytes`, without its end.
    pub(super) fn line(self, random: &mut Rng, number: u64, bytes: f64) -> String {
        let keyed = |key: &str, length: usize, random: &mut Rng| {
            format!("{key}\t{}", letters(random, length - key.len() - 2))
        };
        match self {
            Self::HotKey if random.bool() => keyed("Kilimanjar", 100, random),
            Self::RandomKeys | Self::HotKey => keyed(&letters(random, 10), 100, random),
            Self::Sorted => keyed(&format!("{:010}", 37 * number), 100, random),
            Self::Reversed => keyed(&format!("{:010}", 9_999_999_999 - 37 * number), 100, random),
            Self::EqualKeys => keyed("Kilimanjar", 100, random),
            Self::TinyRecords => letters(random, 1),
            Self::HugeRecords => keyed(&letters(random, 10), 1_000_000, random),
            Self::SharedHead => {
                keyed(&("/warehouse".repeat(20) + &letters(random, 10)), 250, random)
            }
            Self::NonAscii => {
                let [a, b, rest @ ..] = [(); 8].map(|()| foreign_word(zipf(random, VOCABULARY)));
                format!("{a} {b}\t{}", rest.join(" "))
            }
            Self::OneKey => format!("k\t{:07}", random.u32(..10_000_000)),
            // An odd factor only shuffles the numbers.
            Self::DistinctWords => format!("{:08x}", (number as u32).wrapping_mul(0x9e37_79b1)),
            Self::Urls => url(random, bytes as u64 / 50),
            Self::Words => {
                Vec::from_iter((0..random.usize(4..16)).map(|_| common(random))).join(" ")
            }
            Self::Aggregates => format!("LongValueSum:{}\t{}", common(random), random.u8(1..)),
            Self::Weather => weather(random, 1901 + number / 70_000 % 120),
            Self::RouterLog => syslog(random),
            Self::VisitsCsv if number == 0 => "user,time,page,status,bytes".to_owned(),
            Self::Visits | Self::VisitsCsv | Self::VisitsJson => self.visit(random),
            Self::Pages => {
                let (title, text) = (letters(random, 12), Self::Words.line(random, number, bytes));
                format!("<page><title>{title}</title><text>{text}</text></page>")
            }
            Self::Orders => {
                let (customer, cents) = (random.u64(..CUSTOMERS * 5 / 4), random.u32(..100_000));
                format!("c{customer:07},o{number:09},{cents},{}", common(random))
            }
            Self::Customers => {
                let id = number * 7919 % (CUSTOMERS * 5 / 4);
                format!("c{id:07},{},{}", letters(random, 19), letters(random, 10))
            }
            Self::Links => {
                let pages = bytes as u64 / 150;
                let target = random.u64(..pages) * random.u64(..pages) / pages;
                format!("p{}\tp{target}", random.u64(..pages))
            }
            Self::Vectors(width) => {
                // Each column has a variance of its own, so that the principal axes are clear.
                let number = |column| format!("{:.4}", (random.f64() - 0.5) * 99.0 / column as f64);
                Vec::from_iter((1..=width).map(number)).join(",")
            }
        }
    }

    fn visit(self, random: &mut Rng) -> String {
        let (user, time) = (random.u32(..500_000), random.u32(900_000_000..1_800_000_000));
        let mut page = format!("/{}/{}", word(zipf(random, 40)), word(zipf(random, 5000)));
        let (status, bytes) = ([200, 200, 200, 304, 404][random.usize(..5)], zipf(random, 1 << 20));
        match self {
            Self::VisitsJson => format!(
                r#"{{"user":"u{user}","time":{time},"page":"{page}","status":{status},"bytes":{bytes}}}"#
            ),
            Self::VisitsCsv => {
                if random.u8(..20) == 0 {
                    page = format!(r#""{page}?a,b""#);
                }
                format!("u{user},{time},{page},{status},{bytes}")
            }
            _ => format!("u{user}\t{time}\t{page}\t{status}\t{bytes}"),
        }
    }
}

fn letters(random: &mut Rng, count: usize) -> String {
    const LETTERS: &[u8; 64] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_";
    let mut bytes = vec![0; count];
    random.fill(&mut bytes);
    bytes.iter_mut().for_each(|byte| *byte = LETTERS[usize::from(*byte % 64)]);
    String::from_utf8(bytes).expect("they are ASCII")
}

fn url(random: &mut Rng, distinct: u64) -> String {
    let page = &mut Rng::with_seed(random.u64(..=distinct));
    let (site, section, topic) =
        (word(zipf(page, 8)), word(zipf(page, 40)), word(zipf(page, 2000)));
    let (id, count) = (page.u32(..100_000_000), zipf(random, 100_000));
    format!(
        "https://www.example-{site}.com/catalog/products/{section}/{topic}/item-{id:08}.html\t{count}"
    )
}

fn weather(random: &mut Rng, year: u64) -> String {
    let tenths =
        if random.u8(..50) == 0 { 9999 } else { random.i32(-400..200) + random.i32(0..300) };
    let quality = char::from(b"1111111111111111045923"[random.usize(..22)]);
    let tail = [12, 42, 42, 73][random.usize(..4)];
    let mut digits = |count| (0..count).map(|_| random.digit(10)).collect::<String>();
    format!("{}{year}{}{tenths:+05}{quality}{}", digits(15), digits(68), digits(tail))
}

fn syslog(random: &mut Rng) -> String {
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
    format!("{month} {day:2} {hour:02}:{minute:02}:{second:02} {event}")
}

/// A rank from 1 to `most`, with a probability of about 1 / rank.
fn zipf(random: &mut Rng, most: u64) -> u64 {
    ((most + 1) as f64).powf(random.f64()) as u64
}

fn common(random: &mut Rng) -> String {
    word(zipf(random, VOCABULARY))
}

/// The word of that rank. As in real text, the frequent ones are short.
fn word(rank: u64) -> String {
    let mut random = Rng::with_seed(rank);
    let length = 2 + rank.ilog10() as usize + random.usize(..4);
    (0..length).map(|_| random.lowercase()).collect()
}

fn foreign_word(rank: u64) -> String {
    let first = if rank.is_multiple_of(3) { '中' } else { 'а' };
    let shift = |letter| char::from_u32(u32::from(first) + u32::from(letter - b'a'));
    word(rank).bytes().filter_map(shift).collect()
}
