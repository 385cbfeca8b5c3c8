//! A driver that loops until a counter says to stop, with datasets and the cache between its jobs.
//!
//! Pages are numbered in the order of their names. The links stay in a dataset, and only the ranks
//! pass through the driver, so a step needs no shuffle.

use clap::builder::BoolishValueParser;
use howdah::prelude::*;

/// Ranks the pages of a graph of links, iterating until no rank moves any more
#[derive(Parser)]
#[command(after_help = "Example:\n  howdah example pagerank links.tsv ranks")]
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

/// A page's rank, and the share of that which each of its links passes on.
///
/// Ranks are kept times the number of pages, so that each can start at 1.
type Standing = [f64; 2];

impl Driver for PageRank {
    fn drive(self, session: &Session) -> Result<()> {
        let Self { input, output, lists, damping, tolerance, max_steps, table } = self;
        ensure!((0.0..=1.0).contains(&damping), "--damping must be from 0 to 1");
        ensure!(tolerance > 0.0, "--tolerance must be above 0");

        let (links, degrees, sources) = (session.dataset(), session.dataset(), session.dataset());
        let read =
            ReadLinks { input, lists, table, links: links.clone(), degrees: degrees.clone() };
        let pages = session.run(&read)?.of(Graph::Pages);
        let pages =
            u32::try_from(pages).context("the graph is past the limit of 4 billion pages")?;
        let (numbers, link_counts) = number_pages(session, &degrees)?;
        session.run(&Invert { links, numbers: numbers.clone(), sources: sources.clone() })?;
        drop(read);

        let mut ranks = vec![1.0; pages as usize];
        for steps in 1..=max_steps {
            let with_counts = || ranks.iter().zip(&link_counts);
            // A page without links spreads its rank over all pages.
            let lost: f64 = with_counts().filter(|own| *own.1 == 0).map(|own| own.0).sum();
            let before: Vec<_> =
                with_counts().map(|(&rank, &count)| [rank, rank / f64::from(count)]).collect();
            let step = Step {
                sources: sources.clone(),
                before: session.share_slice(&before)?,
                after: session.dataset(),
                base: 1.0 - damping + damping * lost / f64::from(pages),
                damping,
                tolerance,
            };
            let moved = session.run(&step)?.of(Graph::RanksMoved);
            for pair in step.after.read()? {
                let (page, rank) = pair?;
                ranks[page as usize] = rank;
            }
            if moved == 0 {
                eprintln!("The ranks settled after {steps} steps.");
                let ranks = session.share_slice(&ranks)?;
                return WriteRanks { degrees, numbers, ranks, output }.drive(session);
            }
        }
        bail!(
            "the ranks have not settled after {max_steps} steps; raise --max-steps or --tolerance"
        )
    }
}

/// The number of each page, and by that its number of links.
fn number_pages(
    session: &Session,
    degrees: &Dataset<BString, u32>,
) -> Result<(SharedMap<BString, u32>, Vec<u32>)> {
    let (mut link_counts, mut outcome) = (Vec::new(), Ok(()));
    let pages = degrees.read()?.map_while(|pair| pair.map_err(|error| outcome = Err(error)).ok());
    let numbers = session.share_map(pages.zip(0..).map(|((name, count), number)| {
        link_counts.push(count);
        (name, number)
    }))?;
    outcome.map(|()| (numbers, link_counts))
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ReadLinks {
    input: Input,
    lists: Option<bool>,
    table: Table,
    /// Each page with those that it links to, and with their count.
    links: Dataset<BString, Vec<BString>>,
    degrees: Dataset<BString, u32>,
}

impl Job for ReadLinks {
    fn define(&self, flow: &Flow) -> Result<()> {
        let degrees = flow.side_dataset(&self.degrees);
        flow.rows(&self.input, self.table)
            .map(|row, out| if self.lists == Some(true) { list(row, out) } else { link(row, out) })
            .group()
            .sort_values()
            .total_order()
            .reduce(|name, targets, out| {
                let mut links: Vec<BString> = Vec::new();
                for target in targets.flatten() {
                    match links.last() == Some(&target) {
                        true => out.count(Graph::RepeatedLinks),
                        false => links.push(target),
                    }
                }
                out.count(Graph::Pages);
                out.emit_to(&degrees, name, links.len() as u32);
                out.emit(name, links);
                Ok(())
            })
            .save(&self.links)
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
pub(crate) struct Invert {
    links: Dataset<BString, Vec<BString>>,
    numbers: SharedMap<BString, u32>,
    /// Each page with those that link to it, in order.
    sources: Dataset<u32, Vec<u32>>,
}

impl Job for Invert {
    fn define(&self, flow: &Flow) -> Result<()> {
        let number = |name: &BString| self.numbers.get(name).context("a page has no number");
        // The order of a sum shows in its last digits.
        flow.uses_input_order();
        flow.load(&self.links)
            .map(|(name, targets), out| {
                let source = number(&name)?;
                out.emit(source, None::<u32>);
                targets
                    .iter()
                    .try_for_each(|target| number(target).map(|own| out.emit(own, Some(source))))
            })
            .reduce(|page, sources, out| {
                out.emit(*page, Vec::from_iter(sources.flatten()));
                Ok(())
            })
            .save(&self.sources)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    sources: Dataset<u32, Vec<u32>>,
    before: SharedSlice<Standing>,
    after: Dataset<u32, f64>,
    /// What each page gets from visitors who jump.
    base: f64,
    damping: f64,
    tolerance: f64,
}

impl Job for Step {
    fn define(&self, flow: &Flow) -> Result<()> {
        flow.load(&self.sources)
            .map(|(page, sources), out| {
                let before: &[Standing] = &self.before;
                let shares: f64 = sources.iter().map(|&source| before[source as usize][1]).sum();
                let rank = self.base + self.damping * shares;
                if (rank - before[page as usize][0]).abs() > self.tolerance * rank {
                    out.count(Graph::RanksMoved);
                }
                out.emit(page, rank);
                Ok(())
            })
            .save(&self.after)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct WriteRanks {
    degrees: Dataset<BString, u32>,
    numbers: SharedMap<BString, u32>,
    ranks: SharedSlice<f64>,
    output: Output,
}

impl Job for WriteRanks {
    fn define(&self, flow: &Flow) -> Result<()> {
        flow.load(&self.degrees)
            .map(|(name, _), out| {
                let page = self.numbers.get(&name).context("a page has no number")?;
                out.emit(name, self.ranks[page as usize] / self.ranks.len() as f64);
                Ok(())
            })
            .sort()
            .write_as(&self.output, Format::tsv().keep_quotes())
    }
}
