//! A large file from the cache, and a mapper with state and a `cleanup`.

use std::ops::Range;
use std::path::PathBuf;

use howdah::prelude::*;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use ndarray_npy::{ViewElement, ViewNpyExt};

use crate::vectors::{Label, Layout, Vector};

/// Multiplies each row of a table, dense or sparse, by a matrix
#[derive(Parser, Serialize, Deserialize)]
#[command(after_help = "Example:\n  howdah example project rows.tsv products --matrix matrix.npy")]
pub(crate) struct Project {
    /// Rows of numbers, or of `index:number` with indexes from 0. A row may begin with a label
    input: Input,
    /// The directory for the products, between tabs: by label, or else in input order
    output: Output,
    /// A NumPy file, with a row for each column of INPUT
    #[arg(long, value_name = "FILE.npy")]
    matrix: PathBuf,
    #[command(flatten)]
    layout: Layout,
}

impl Job for Project {
    fn define(&self, flow: &Flow) -> Result<()> {
        let file = flow.cache_file(&self.matrix)?;
        let matrix = Matrix::of_npy(&file, |x: f64| x)
            .or_else(|_| Matrix::of_npy(&file, |x: f32| x.into()))
            .or_else(|_| Matrix::of_npy(&file, |x: i64| x as f64))
            .or_else(|_| Matrix::of_npy(&file, |x: i32| x.into()));
        let Ok(matrix) = matrix else {
            bail!(
                "--matrix {} is not a whole, two-dimensional .npy of float64, float32, int64 or int32",
                self.matrix.display()
            );
        };
        project(flow, &self.input, self.layout, &matrix, None, &self.output)
    }

    fn check(&self, counters: &Counters) -> Result<()> {
        ensure!(counters.input_records() > 0, "{} has no row of numbers", self.input);
        Ok(())
    }
}

/// Multiplies each row of `input`, less any `mean`, by `matrix`. `pca` ends with this too.
pub(crate) fn project(
    flow: &Flow,
    input: &Input,
    layout: Layout,
    matrix: &Matrix,
    mean: Option<&[f64]>,
    output: &Output,
) -> Result<()> {
    ensure!(matrix.rows * matrix.columns > 0, "the matrix is empty");
    flow.rows(input, layout.table)
        .map_with(|| Multiplier { matrix, mean, layout, labels: Vec::new(), rows: Vec::new() })
        .sort()
        .write_as(output, Format::tsv().keep_quotes())
}

/// A matrix that stays where it is mapped, whatever the type of its numbers.
pub(crate) struct Matrix<'a> {
    rows: usize,
    columns: usize,
    /// Copies some rows out.
    band: Box<dyn Fn(Range<usize>) -> Array2<f64> + Sync + 'a>,
}

impl<'a> Matrix<'a> {
    pub(crate) fn new<T: Copy + Sync>(
        view: ArrayView2<'a, T>,
        widen: impl Fn(T) -> f64 + Sync + 'a,
    ) -> Self {
        let band = Box::new(move |rows| view.slice(s![rows, ..]).mapv(&widen));
        Self { rows: view.nrows(), columns: view.ncols(), band }
    }

    fn of_npy<T: ViewElement + Copy + Sync + 'a>(
        file: &'a [u8],
        widen: impl Fn(T) -> f64 + Sync + 'a,
    ) -> Result<Self> {
        Ok(Self::new(ArrayView2::view_npy(file)?, widen))
    }
}

/// Dense rows wait for each other, so that the matrix is read once for many of them.
const BATCH_ROWS: usize = 256;
const BATCH_NUMBERS: usize = 1 << 21;

/// About so many numbers of the matrix are copied out at a time.
const BAND_NUMBERS: usize = 1 << 18;

struct Multiplier<'a> {
    matrix: &'a Matrix<'a>,
    mean: Option<&'a [f64]>,
    layout: Layout,
    /// The rows that wait, one after another, and their labels.
    rows: Vec<f64>,
    labels: Vec<Label>,
}

impl Mapper<Row<'_>, Label, Vec<f64>> for Multiplier<'_> {
    fn map(&mut self, row: Row, out: &mut Emitter<Label, Vec<f64>>) -> Result<()> {
        let Matrix { rows: width, columns: components, .. } = *self.matrix;
        let (label, vector) = self
            .layout
            .parse(row, Some(width))
            .with_context(|| format!("for a matrix of {width} by {components}"))?;
        match (vector, self.mean) {
            (Vector::Sparse(entries), None) => {
                self.multiply(out)?;
                let mut product = Array1::zeros(components);
                for (index, number) in entries {
                    product.scaled_add(number, &(self.matrix.band)(index..index + 1).row(0));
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

impl Multiplier<'_> {
    fn multiply(&mut self, out: &mut Emitter<Label, Vec<f64>>) -> Result<()> {
        if self.labels.is_empty() {
            return Ok(());
        }
        let rows = ArrayView2::from_shape((self.labels.len(), self.matrix.rows), &self.rows)?;
        let mut products = Array2::zeros((rows.nrows(), self.matrix.columns));
        let height = BAND_NUMBERS.div_ceil(self.matrix.columns);
        for (columns, start) in rows.axis_chunks_iter(Axis(1), height).zip((0..).step_by(height)) {
            let band = (self.matrix.band)(start..start + columns.ncols());
            general_mat_mul(1.0, &columns, &band, 1.0, &mut products);
        }
        for (label, product) in self.labels.drain(..).zip(products.rows()) {
            out.emit(label, product.to_vec());
        }
        self.rows.clear();
        Ok(())
    }
}
