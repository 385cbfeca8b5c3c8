//! A driver that loops until a counter says to stop, with datasets between its jobs.

use clap::builder::BoolishValueParser;
use howdah::prelude::*;

/// Ranks the pages of a graph of links, iterating until no rank moves any more
#[derive(Parser)]
pub(crate) struct PageRank {
    /// Tables of two columns: a page, and a page that it links to
    input: Input,
    /// The directory for `page<TAB>rank`; the ranks add up to 1
    output: Output,
    /// Whether a row may list several links, as in `a<TAB>b,c` or `a: b c` [default: no]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    lists: Option<bool>,
    /// The chance that a visitor follows a link
    #[arg(long, default_value_t = 0.85)]
    damping: f64,
    /// A rank has settled once a step changes it by less than this share of itself
    #[arg(long, default_value_t = 1e-9)]
    tolerance: f64,
    /// Fail if the ranks have not settled after this many steps
    #[arg(long, value_name = "N", default_value_t = 1000)]
    max_steps: u32,
    #[command(flatten)]
    table: Table,
}

#[derive(Serialize)]
enum Graph {
    Pages,
    RepeatedLinks,
    /// Rows that look like a list of links, and rows that show that a name may look so.
    RowsLikeLists,
    NamesLikeLists,
    /// Ranks that a step has moved by more than the tolerance.
    RanksMoved,
}

/// Ranks are kept times the number of pages, so that each can start at 1.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Page {
    rank: f64,
    links: Names,
}

/// Names end to end, which spares each step an allocation for every link.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Names {
    bytes: BString,
    ends: Vec<usize>,
}

impl Names {
    fn push(&mut self, name: &[u8]) {
        self.bytes.extend_from_slice(name);
        self.ends.push(self.bytes.len());
    }

    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.ends
            .iter()
            .scan(0, |start, &end| Some(&self.bytes[std::mem::replace(start, end)..end]))
    }
}

/// What one job leaves for the next.
#[derive(Clone, Serialize, Deserialize)]
struct State {
    pages: Dataset<BString, Page>,
    /// The rank of each page without links, which is spread over all pages.
    dead_ends: Dataset<(), f64>,
}

impl Driver for PageRank {
    fn drive(self, session: &Session) -> Result<()> {
        let Self { input, output, lists, damping, tolerance, max_steps, table } = self;
        ensure!((0.0..=1.0).contains(&damping), "--damping must be from 0 to 1");
        ensure!(tolerance > 0.0, "--tolerance must be above 0");
        let fresh = || State { pages: session.dataset(), dead_ends: session.dataset() };

        let mut state = fresh();
        let read = ReadLinks { input, lists, table, after: state.clone() };
        let pages = session.run(&read)?.of(Graph::Pages) as f64;
        for steps in 1..=max_steps {
            let lost = state.dead_ends.read()?.map(|pair| Ok(pair?.1)).sum::<Result<f64>>()?;
            let base = 1.0 - damping + damping * lost / pages;
            let step = Step { before: state, after: fresh(), base, damping, tolerance };
            if session.run(&step)?.of(Graph::RanksMoved) == 0 {
                eprintln!("The ranks settled after {steps} steps.");
                return WriteRanks { state: step.after, pages, output }.drive(session);
            }
            state = step.after;
        }
        bail!(
            "the ranks have not settled after {max_steps} steps; raise --max-steps or --tolerance"
        )
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ReadLinks {
    input: Input,
    lists: Option<bool>,
    table: Table,
    after: State,
}

impl Job for ReadLinks {
    fn define(&self, flow: &Flow) -> Result<()> {
        let dead_ends = flow.side_dataset(&self.after.dead_ends);
        flow.rows(&self.input, self.table)
            .map(|row, out| if self.lists == Some(true) { list(row, out) } else { link(row, out) })
            .group()
            .sort_values()
            .reduce(|name, targets, out| {
                let (mut page, mut last) = (Page { rank: 1.0, ..Page::default() }, None);
                for target in targets.flatten() {
                    match last.as_ref() == Some(&target) {
                        true => out.count(Graph::RepeatedLinks),
                        false => page.links.push(last.insert(target)),
                    }
                }
                if page.links.ends.is_empty() {
                    out.emit_to(&dead_ends, (), page.rank);
                }
                out.count(Graph::Pages);
                out.emit(name, &page);
                Ok(())
            })
            .save(&self.after.pages)
    }

    fn check(&self, counters: &Counters) -> Result<()> {
        ensure!(counters.of(Graph::Pages) > 0, "{} has no row of two pages", self.input);
        let is_in_doubt = 4 * counters.of(Graph::RowsLikeLists) > counters.input_records()
            && counters.of(Graph::NamesLikeLists) == 0;
        ensure!(
            self.lists.is_some() || !is_in_doubt,
            "many rows of {} look like lists of links; add --lists yes if they are, or else --lists no",
            self.input
        );
        Ok(())
    }
}

/// Emits each page with a page that it links to, or with none.
type Links<'a> = Emitter<'a, BString, Option<BString>>;

fn link(row: Row, out: &mut Links) -> Result<()> {
    let [source, target] =
        row.exactly().context("a row is one link, unless --lists yes is given")?;
    ensure!(!source.is_empty() && !target.is_empty(), "a page has no name");
    let is_like_list = |name: &BStr| name.find_byteset(", ").is_some();
    if is_like_list(source) {
        out.count(Graph::NamesLikeLists);
    } else if is_like_list(target) || source.ends_with(b":") {
        out.count(Graph::RowsLikeLists);
    }
    // A header may say that the columns stand the other way round.
    let first_name = row.header().and_then(|mut names| names.next()).unwrap_or_default();
    let is_reversed =
        ["target", "to", "dst"].iter().any(|name| first_name.eq_ignore_ascii_case(name.as_bytes()));
    let (source, target) = if is_reversed { (target, source) } else { (source, target) };
    out.emit(source, Some(target));
    out.emit(target, None::<&BStr>);
    Ok(())
}

fn list(row: Row, out: &mut Links) -> Result<()> {
    let mut names =
        row.fields().flat_map(|field| field.fields_with(|c| c == ',' || c.is_ascii_whitespace()));
    let source = names.next().context("a page has no name")?.trim_end_with(|c| c == ':');
    out.emit(source, None::<&[u8]>);
    for target in names {
        out.emit(source, Some(target));
        out.emit(target, None::<&[u8]>);
    }
    Ok(())
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    before: State,
    after: State,
    /// What each page gets from visitors who jump.
    base: f64,
    damping: f64,
    tolerance: f64,
}

#[derive(Clone, Serialize, Deserialize)]
enum Message {
    Itself(Page),
    Shares(f64),
}

impl Job for Step {
    fn define(&self, flow: &Flow) -> Result<()> {
        let dead_ends = flow.side_dataset(&self.after.dead_ends);
        // The fold adds the shares up where they arise, so that only their sums are sorted.
        let shares = flow
            .load(&self.before.pages)
            .map(|(_, page), out| {
                let share = page.rank / page.links.ends.len() as f64;
                page.links.iter().for_each(|target| out.emit(target, share));
                Ok(())
            })
            .fold(Sum)
            .map(|(name, shares), out| {
                out.emit(name, &Message::Shares(shares));
                Ok(())
            });
        let pages = flow.load(&self.before.pages).map(|(name, page), out| {
            out.emit(name, &Message::Itself(page));
            Ok(())
        });
        shares
            .union(pages)
            .reduce(|name, messages, out| {
                let (mut page, mut rank) = (Page::default(), self.base);
                for message in messages {
                    match message {
                        Message::Itself(itself) => page = itself,
                        Message::Shares(shares) => rank += self.damping * shares,
                    }
                }
                if (rank - page.rank).abs() > self.tolerance * rank {
                    out.count(Graph::RanksMoved);
                }
                if page.links.ends.is_empty() {
                    out.emit_to(&dead_ends, (), rank);
                }
                out.emit(name, &Page { rank, ..page });
                Ok(())
            })
            .save(&self.after.pages)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct WriteRanks {
    state: State,
    pages: f64,
    output: Output,
}

impl Job for WriteRanks {
    fn define(&self, flow: &Flow) -> Result<()> {
        flow.load(&self.state.pages)
            .map(|(name, page), out| {
                out.emit(name, page.rank / self.pages);
                Ok(())
            })
            .sort()
            .write_as(&self.output, Format::tsv().keep_quotes())
    }
}
