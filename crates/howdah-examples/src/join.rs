//! Two inputs with a mapper each, a reducer, and a map in the cache.

use howdah::prelude::*;

/// Joins two tables on their first columns, at the reducer or from the cache
#[derive(Parser, Serialize, Deserialize)]
#[command(after_help = "Example:\n  howdah example join orders.csv joined --with customers.csv")]
pub(crate) struct Join {
    /// The larger table
    input: Input,
    /// The directory for the key, the other fields of INPUT, and those of --with, between tabs
    output: Output,
    /// The smaller table
    #[arg(long, value_name = "INPUT")]
    with: Input,
    /// Put the smaller table into the cache, so that only the rows that match are shuffled
    #[arg(long)]
    cached: bool,
    #[command(flatten)]
    table: Table,
}

/// The rows read from each table, and those of them that found no partner.
#[derive(Serialize)]
enum Rows {
    Input,
    With,
    UnmatchedInput,
    UnmatchedWith,
}

/// The fields of a row after its key.
type Rest = Vec<BString>;

impl Driver for Join {
    fn drive(self, session: &Session) -> Result<()> {
        if !self.cached {
            return AtReducer(self).drive(session);
        }
        let rows = session.dataset();
        session.run(&LoadSmallSide {
            with: self.with.clone(),
            table: self.table,
            rows: rows.clone(),
        })?;
        let small_side = session.share_dataset(&rows)?;
        FromCache { join: self, small_side }.drive(session)
    }
}

impl Join {
    fn check(&self, counters: &Counters) -> Result<()> {
        ensure_rows(counters.of(Rows::Input), &self.input)?;
        if counters.of(Rows::UnmatchedInput) == counters.of(Rows::Input) {
            eprintln!(
                "warning: no row has a partner; the key must be the first column of both tables"
            );
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct AtReducer(Join);

#[derive(Clone, Serialize, Deserialize)]
enum Tagged {
    With(Rest),
    Input(Rest),
}

impl Job for AtReducer {
    fn define(&self, flow: &Flow) -> Result<()> {
        let Self(join) = self;
        let small = flow.rows(&join.with, join.table).map(|row, out| {
            out.count(Rows::With);
            out.emit(row.field(0)?, &Tagged::With(rest(row)));
            Ok(())
        });
        let large = flow.rows(&join.input, join.table).map(|row, out| {
            out.count(Rows::Input);
            out.emit(row.field(0)?, &Tagged::Input(rest(row)));
            Ok(())
        });
        // Values come in input order, so only the smaller side of a key is ever held.
        flow.uses_input_order();
        small
            .union(large)
            .reduce(|key, rows, out| {
                let (mut partners, mut is_matched) = (Vec::new(), false);
                for row in rows {
                    match row {
                        Tagged::With(partner) => partners.push(partner),
                        Tagged::Input(_) if partners.is_empty() => out.count(Rows::UnmatchedInput),
                        Tagged::Input(row) => {
                            partners.iter().for_each(|partner| out.emit(key, (&row, partner)));
                            is_matched = true;
                        }
                    }
                }
                out.count_by(
                    Rows::UnmatchedWith,
                    if is_matched { 0 } else { partners.len() as i64 },
                );
                Ok(())
            })
            .write_as(&join.output, Format::tsv().keep_quotes())
    }

    fn check(&self, counters: &Counters) -> Result<()> {
        ensure_rows(counters.of(Rows::With), &self.0.with)?;
        self.0.check(counters)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LoadSmallSide {
    with: Input,
    table: Table,
    rows: Dataset<BString, Rest>,
}

impl Job for LoadSmallSide {
    fn define(&self, flow: &Flow) -> Result<()> {
        flow.rows(&self.with, self.table)
            .map(|row, out| {
                out.count(Rows::With);
                // The next job takes this back for each row that finds a partner.
                out.count(Rows::UnmatchedWith);
                out.emit(row.field(0)?, rest(row));
                Ok(())
            })
            .save(&self.rows)
    }

    fn check(&self, counters: &Counters) -> Result<()> {
        ensure_rows(counters.of(Rows::With), &self.with)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FromCache {
    join: Join,
    small_side: SharedMap<BString, Rest>,
}

impl Job for FromCache {
    fn define(&self, flow: &Flow) -> Result<()> {
        flow.rows(&self.join.input, self.join.table)
            .map(|row, out| {
                out.count(Rows::Input);
                match self.small_side.contains(row.field(0)?) {
                    true => out.emit(row.field(0)?, rest(row)),
                    false => out.count(Rows::UnmatchedInput),
                }
                Ok(())
            })
            .reduce(|key, rows, out| {
                let partners = self.small_side.get_all(key);
                out.count_by(Rows::UnmatchedWith, -(partners.len() as i64));
                for row in rows {
                    partners.iter().for_each(|partner| out.emit(key, (&row, partner)));
                }
                Ok(())
            })
            .write_as(&self.join.output, Format::tsv().keep_quotes())
    }

    fn check(&self, counters: &Counters) -> Result<()> {
        self.join.check(counters)
    }
}

fn rest(row: Row) -> Rest {
    row.fields().skip(1).map(BStr::to_owned).collect()
}

fn ensure_rows(count: i64, input: &Input) -> Result<()> {
    ensure!(count > 0, "{input} has no rows to join");
    Ok(())
}
