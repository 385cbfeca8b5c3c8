//! A large file from the cache, and a mapper with state and a `cleanup`.

use std::path::PathBuf;

use howdah::prelude::*;
use ndarray::{Array1, Array2, ArrayView2, Axis, NdFloat};
use ndarray_npy::{ViewNpyError, ViewNpyExt};

use crate::vectors::{Label, Layout, Vector};

/// Multiplies each row of a table, dense or sparse, by a matrix
#[derive(Parser, Serialize, Deserialize)]
pub(crate) struct Project {
    /// Rows of numbers, or of `index:number` with indexes from 0. A row may begin with a label
    input: Input,
    /// The directory for the products, between tabs: by label, or else in input order
    output: Output,
    /// A NumPy file of float64 or float32, with a row for each column of INPUT
    #[arg(long, value_name = "FILE.npy")]
    matrix: PathBuf,
    #[command(flatten)]
    layout: Layout,
}

impl Job for Project {
    fn define(&self, flow: &Flow) -> Result<()> {
        let file = flow.cache_file(&self.matrix)?;
        let projection =
            Projection { input: &self.input, layout: self.layout, output: &self.output };
        let name = self.matrix.display();
        let refusal =
            || format!("--matrix {name} is not a two-dimensional .npy of float64 or float32");
        match ArrayView2::<f64>::view_npy(&file) {
            Err(ViewNpyError::WrongDescriptor(_)) => projection.define(
                flow,
                ArrayView2::<f32>::view_npy(&file).with_context(refusal)?,
                None,
            ),
            matrix => projection.define(flow, matrix.with_context(refusal)?, None),
        }
    }

    fn check(&self, counters: &Counters) -> Result<()> {
        ensure!(counters.input_records() > 0, "{} has no row of numbers", self.input);
        Ok(())
    }
}

/// The flow of this job, which `pca` ends with too.
pub(crate) struct Projection<'a> {
    pub(crate) input: &'a Input,
    pub(crate) layout: Layout,
    pub(crate) output: &'a Output,
}

impl Projection<'_> {
    /// Multiplies each row, less any `mean`, by `matrix`.
    pub(crate) fn define<T: NdFloat + Into<f64>>(
        &self,
        flow: &Flow,
        matrix: ArrayView2<T>,
        mean: Option<&[f64]>,
    ) -> Result<()> {
        ensure!(!matrix.is_empty(), "the matrix is empty");
        let layout = self.layout;
        flow.rows(self.input, layout.table)
            .map_with(|| Multiplier { matrix, mean, layout, labels: Vec::new(), rows: Vec::new() })
            .sort()
            .write_as(self.output, Format::tsv().keep_quotes())
    }
}

/// Dense rows wait for each other, so that the matrix is read once for many of them.
const BATCH_ROWS: usize = 256;
const BATCH_NUMBERS: usize = 1 << 21;

/// So many rows of the matrix at a time are widened to `f64`.
const BAND_ROWS: usize = 256;

struct Multiplier<'a, T> {
    matrix: ArrayView2<'a, T>,
    mean: Option<&'a [f64]>,
    layout: Layout,
    /// The rows that wait, one after another, and their labels.
    rows: Vec<f64>,
    labels: Vec<Label>,
}

impl<T: NdFloat + Into<f64>> Mapper<Row<'_>, Label, Vec<f64>> for Multiplier<'_, T> {
    fn map(&mut self, row: Row, out: &mut Emitter<Label, Vec<f64>>) -> Result<()> {
        let (width, components) = self.matrix.dim();
        let (label, vector) = self.layout.parse(row, Some(width))?;
        match (vector, self.mean) {
            (Vector::Sparse(entries), None) => {
                self.multiply(out)?;
                let mut product = Array1::zeros(components);
                for (index, number) in entries {
                    let weights = self.matrix.row(index);
                    product.zip_mut_with(&weights, |sum, &weight| *sum += number * weight.into());
                }
                out.emit(label, product.to_vec());
            }
            (vector, mean) => {
                let mut numbers = vector.into_dense(width);
                numbers.iter_mut().zip(mean.unwrap_or_default()).for_each(|(x, mean)| *x -= mean);
                self.rows.append(&mut numbers);
                self.labels.push(label);
            }
        }
        let is_full = self.labels.len() * width.max(components) >= BATCH_NUMBERS;
        if is_full || self.labels.len() == BATCH_ROWS { self.multiply(out) } else { Ok(()) }
    }

    fn cleanup(&mut self, out: &mut Emitter<Label, Vec<f64>>) -> Result<()> {
        self.multiply(out)
    }
}

impl<T: NdFloat + Into<f64>> Multiplier<'_, T> {
    fn multiply(&mut self, out: &mut Emitter<Label, Vec<f64>>) -> Result<()> {
        if self.labels.is_empty() {
            return Ok(());
        }
        let rows = ArrayView2::from_shape((self.labels.len(), self.matrix.nrows()), &self.rows)?;
        let mut products = Array2::zeros((rows.nrows(), self.matrix.ncols()));
        let bands = self.matrix.axis_chunks_iter(Axis(0), BAND_ROWS);
        for (columns, band) in rows.axis_chunks_iter(Axis(1), BAND_ROWS).zip(bands) {
            products += &columns.dot(&band.mapv(T::into));
        }
        for (label, product) in self.labels.drain(..).zip(products.rows()) {
            out.emit(label, product.to_vec());
        }
        self.rows.clear();
        Ok(())
    }
}
