//! The rows that `project` and `pca` read: `[label] number...` or `[label] index:number...`.

use howdah::prelude::*;

/// One label or none. As a list, it takes up no field of the output if there is none.
pub(crate) type Label = Vec<BString>;

/// How a table holds vectors.
#[derive(Clone, Copy, clap::Args, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// Each row begins with a label, even where that looks like one of its numbers
    #[arg(long)]
    labelled: bool,
    #[command(flatten)]
    pub(crate) table: Table,
}

pub(crate) enum Vector {
    Dense(Vec<f64>),
    Sparse(Vec<(usize, f64)>),
}

impl Layout {
    /// Reads a row, which must fit `width` columns if that is known.
    pub(crate) fn parse(self, row: Row, width: Option<usize>) -> Result<(Label, Vector)> {
        // After a label, one field may hold the whole vector, as in `7<TAB>0.5,1,2`.
        let is_list = |field: &&BStr| {
            let is_decimal_comma = |field: &[u8]| {
                field.contains(&b',') && field.replace(",", ".").parse::<f64>().is_ok()
            };
            row.len() == 2
                && field.find_byteset(", ").is_some()
                && row.parse::<f64>(1).is_err()
                && !row.get(0).is_some_and(|label| is_decimal_comma(label))
        };
        let list = row.get(1).filter(is_list);
        let is_sparse = row.fields().take(2).any(is_entry);
        // pandas leaves its index without a name.
        let is_id = |name: &BStr| {
            ["", "id", "index"].iter().any(|id| name.eq_ignore_ascii_case(id.as_bytes()))
        };
        let has_label = self.labelled
            || row.header().and_then(|mut names| names.next()).is_some_and(is_id)
            || list.is_some()
            || if is_sparse { !is_entry(row.field(0)?) } else { row.parse::<f64>(0).is_err() };
        let first = usize::from(has_label);
        // Some programs end each row with a separator.
        let end =
            row.len() - usize::from(row.get(row.len() - 1).is_some_and(|last| last.is_empty()));
        let fields = row.fields().skip(first).map(|field| field.as_bytes());

        let vector = match list.map(|list| list.fields_with(|c| c == ',' || c == ' ')) {
            Some(cells) if is_sparse => sparse(cells)?,
            Some(cells) => dense(cells.map(|cell| Ok(cell.parse()?)))?,
            None if is_sparse || self.labelled && fields.clone().all(<[u8]>::is_empty) => {
                sparse(fields)?
            }
            None => dense((first..end).map(|column| row.parse(column)))?,
        };
        match (&vector, width.unwrap_or(vector.width())) {
            (Vector::Dense(numbers), width) => ensure!(
                numbers.len() == width,
                "this row has {} numbers where {width} are needed{}",
                numbers.len(),
                match has_label {
                    true => format!(", after the label `{}`", row.field(0)?),
                    false if numbers.len() == width + 1 =>
                        "; if the first is a label, add --labelled".into(),
                    false => String::new(),
                }
            ),
            (Vector::Sparse(_), width) => ensure!(
                vector.width() <= width,
                "index {} is past the last of {width} columns; indexes start at 0",
                vector.width() - 1
            ),
        }
        Ok((row.fields().take(first).map(BStr::to_owned).collect(), vector))
    }
}

impl Vector {
    /// The number of columns that it needs.
    pub(crate) fn width(&self) -> usize {
        match self {
            Self::Dense(numbers) => numbers.len(),
            Self::Sparse(entries) => entries.iter().map(|(index, _)| index + 1).max().unwrap_or(0),
        }
    }

    /// All its numbers, with zeros up to `width`.
    pub(crate) fn into_dense(self, width: usize) -> Vec<f64> {
        let (mut numbers, entries) = match self {
            Self::Dense(numbers) => (numbers, Vec::new()),
            Self::Sparse(entries) => (Vec::new(), entries),
        };
        numbers.resize(width, 0.0);
        entries.into_iter().for_each(|(index, number)| numbers[index] += number);
        numbers
    }
}

/// Whether `field` begins like `12:0.5`, and is not a time of day.
fn is_entry(field: &BStr) -> bool {
    let first = field.fields_with(|c| c == ',' || c == ' ').next().unwrap_or_default();
    first
        .split_once_str(":")
        .is_some_and(|(index, number)| index.parse::<u32>().is_ok() && !number.contains(&b':'))
}

fn dense(numbers: impl Iterator<Item = Result<f64>>) -> Result<Vector> {
    let mut all = Vec::with_capacity(numbers.size_hint().0);
    for number in numbers {
        all.push(finite(number?)?);
    }
    ensure!(!all.is_empty(), "this row has no numbers");
    Ok(Vector::Dense(all))
}

fn sparse<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Result<Vector> {
    let entry = |cell: &[u8]| {
        let mixed =
            || format!("`{}` is not `index:number`, as the rest of this row is", cell.as_bstr());
        let (index, number) = cell.split_once_str(":").with_context(mixed)?;
        Ok((index.parse::<u32>()? as usize, finite(number.parse()?)?))
    };
    Ok(Vector::Sparse(cells.filter(|cell| !cell.is_empty()).map(entry).collect::<Result<_>>()?))
}

fn finite(number: f64) -> Result<f64> {
    ensure!(number.is_finite(), "this row holds {number}; fill in missing values first");
    Ok(number)
}
