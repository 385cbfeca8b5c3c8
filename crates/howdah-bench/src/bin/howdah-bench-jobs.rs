//! Typed jobs for what the bundled examples leave out, written as a user would.

use howdah::prelude::*;

/// Sums up a web server's visits
#[derive(Parser, Serialize, Deserialize)]
struct Summary {
    job: Kind,
    input: Input,
    output: Output,
}

#[derive(Clone, clap::ValueEnum, Serialize, Deserialize)]
enum Kind {
    Structs,
    JsonLines,
    Median,
}

#[derive(Deserialize)]
struct Visit<Text> {
    user: Text,
    time: u64,
    page: Text,
    status: u16,
    bytes: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Outcome {
    user: String,
    status: u16,
}

#[derive(Clone, Serialize, Deserialize)]
struct Traffic {
    visits: u64,
    bytes: u64,
    last: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct PageTraffic {
    page: String,
    visits: u64,
    bytes: u64,
}

impl Job for Summary {
    fn define(&self, flow: &Flow) -> Result<()> {
        match self.job {
            Kind::Structs => flow
                .rows(&self.input, Table::csv())
                .map(|row, out| {
                    let Visit::<&str> { user, time, status, bytes, .. } = row.deserialize()?;
                    let user = user.to_owned();
                    out.emit(&Outcome { user, status }, &Traffic { visits: 1, bytes, last: time });
                    Ok(())
                })
                .fold_by(|sum, more| {
                    (sum.visits, sum.bytes) = (sum.visits + more.visits, sum.bytes + more.bytes);
                    sum.last = sum.last.max(more.last);
                })
                .write_as(&self.output, Format::csv()),
            Kind::JsonLines => flow
                .json_lines::<Visit<String>>(&self.input)
                .map(|visit, out| {
                    out.emit(visit.page, (1_u64, visit.bytes));
                    Ok(())
                })
                .fold((Sum, Sum))
                .map(|(page, (visits, bytes)), out| {
                    out.emit_value(&PageTraffic { page, visits, bytes });
                    Ok(())
                })
                .write_as(&self.output, Format::json_lines()),
            Kind::Median => flow
                .rows(&self.input, Table::tsv())
                .map(|row, out| {
                    out.emit(row.field(0)?, row.parse::<u64>(4)?);
                    Ok(())
                })
                .reduce(|user, sizes, out| {
                    let mut sizes = Vec::from_iter(sizes);
                    let middle = (sizes.len() - 1) / 2;
                    out.emit(user, *sizes.select_nth_unstable(middle).1);
                    Ok(())
                })
                .write(&self.output),
        }
    }
}

howdah::main!(Summary);
