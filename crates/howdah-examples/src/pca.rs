//! A driver that reads a small result, computes with it, and shares the outcome with a second job.

use howdah::prelude::*;
use nalgebra::DMatrix;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::project::{Matrix, project};
use crate::vectors::{Layout, Vector};

/// The covariance matrix grows with the square of this, and finding its eigenvectors with the cube.
const MAX_COLUMNS: usize = 4096;

/// Rows are summed up this many at a time, by one matrix product.
const BATCH_ROWS: usize = 512;

/// Reduces the rows of a table to their principal components
#[derive(Parser, Serialize, Deserialize)]
#[command(after_help = "Example:\n  howdah example pca points.csv components --components 2")]
pub(crate) struct Pca {
    /// Rows of numbers, or of `index:number` with indexes from 0. A row may begin with a label
    input: Input,
    /// The directory for the components, between tabs: by label, or else in input order
    output: Output,
    /// How many components to keep
    #[arg(long, value_name = "K", default_value_t = 2)]
    components: usize,
    #[command(flatten)]
    layout: Layout,
}

impl Driver for Pca {
    fn drive(self, session: &Session) -> Result<()> {
        let result = session.dataset();
        session.run(&Measure {
            input: self.input.clone(),
            layout: self.layout,
            result: result.clone(),
        })?;
        let moments = result.read()?.next().transpose()?.map(|((), moments)| moments);
        let Moments { rows, mean, scatter, .. } = moments.unwrap_or_default();
        let (width, kept) = (mean.len(), self.components);
        ensure!(rows >= 2.0, "{} has fewer than two rows of numbers", self.input);
        ensure!(
            (1..=width).contains(&kept),
            "--components must be from 1 to {width}, the number of columns"
        );

        let covariance = DMatrix::from_iterator(width, width, scatter) / (rows - 1.0);
        let total = covariance.trace();
        ensure!(total.is_finite(), "the numbers of {} are too large to square", self.input);
        let eigen = covariance.symmetric_eigen();
        let mut order: Vec<usize> = (0..width).collect();
        order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));

        let mut axes = Vec::new();
        let mut report = String::from("component\texplained variance\texplained variance ratio");
        for (&index, component) in order[..kept].iter().zip(1..) {
            // An axis has no sign of its own. As in scikit-learn, its largest weight is positive.
            let axis = eigen.eigenvectors.column(index);
            axes.extend(axis.iter().map(|weight| weight * axis[axis.iamax()].signum()));
            let variance = eigen.eigenvalues[index].max(0.0);
            report +=
                &format!("\n{component}\t{variance}\t{}", variance / total.max(f64::MIN_POSITIVE));
        }
        session.run(&Transform { pca: self, mean, axes: session.share_slice(&axes)? })?;
        session.print(report);
        Ok(())
    }
}

/// What the covariance of some rows is made from.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Moments {
    rows: f64,
    mean: Array1<f64>,
    /// The sums of the products of the rows' distances from the mean.
    scatter: Array2<f64>,
    /// How many numbers the dense rows have. Sparse rows are as wide as they need to be.
    dense_width: Option<usize>,
}

impl Moments {
    /// Adds other rows. Going by distances from a mean keeps the precision that raw sums would
    /// lose.
    fn absorb(&mut self, mut other: Self) -> Result<()> {
        if let (Some(own), Some(others)) = (self.dense_width, other.dense_width) {
            ensure!(own == others, "some rows have {own} numbers, and others {others}");
        }
        let width = self.mean.len().max(other.mean.len());
        self.widen(width);
        other.widen(width);
        let rows = self.rows + other.rows;
        let shift = other.mean - &self.mean;
        let column = shift.view().insert_axis(Axis(1));
        self.scatter +=
            &(other.scatter + column.dot(&column.t()) * (self.rows * other.rows / rows));
        self.mean += &(shift * (other.rows / rows));
        (self.rows, self.dense_width) = (rows, self.dense_width.or(other.dense_width));
        Ok(())
    }

    fn widen(&mut self, width: usize) {
        if self.mean.len() < width {
            self.mean = Array1::from_shape_fn(width, |at| *self.mean.get(at).unwrap_or(&0.0));
            self.scatter =
                Array2::from_shape_fn((width, width), |at| *self.scatter.get(at).unwrap_or(&0.0));
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Measure {
    input: Input,
    layout: Layout,
    result: Dataset<(), Moments>,
}

impl Job for Measure {
    fn define(&self, flow: &Flow) -> Result<()> {
        flow.rows(&self.input, self.layout.table)
            .map_with(|| Measurer {
                layout: self.layout,
                batch: Vec::new(),
                moments: Moments::default(),
            })
            // Rounding makes this not quite associative, so it is a reducer and not a fold.
            .reduce(|(), splits, out| {
                let mut all = Moments::default();
                for split in splits {
                    all.absorb(split)?;
                }
                out.emit_value(&all);
                Ok(())
            })
            .save(&self.result)
    }
}

struct Measurer {
    layout: Layout,
    batch: Vec<Vector>,
    moments: Moments,
}

impl Mapper<Row<'_>, (), Moments> for Measurer {
    fn map(&mut self, row: Row, _: &mut Emitter<(), Moments>) -> Result<()> {
        let (_, vector) = self.layout.parse(row, self.moments.dense_width)?;
        ensure!(
            vector.width() <= MAX_COLUMNS,
            "this row is past the limit of {MAX_COLUMNS} columns"
        );
        if let Vector::Dense(numbers) = &vector {
            self.moments.dense_width = Some(numbers.len());
        }
        self.batch.push(vector);
        if self.batch.len() == BATCH_ROWS { self.measure() } else { Ok(()) }
    }

    fn cleanup(&mut self, out: &mut Emitter<(), Moments>) -> Result<()> {
        self.measure()?;
        if self.moments.rows > 0.0 {
            out.emit_value(&self.moments);
        }
        Ok(())
    }
}

impl Measurer {
    fn measure(&mut self) -> Result<()> {
        let Some(width) = self.batch.iter().map(Vector::width).max() else { return Ok(()) };
        let shape = (self.batch.len(), width);
        let numbers = self.batch.drain(..).flat_map(|vector| vector.into_dense(width)).collect();
        let mut batch = Array2::from_shape_vec(shape, numbers)?;
        let rows = batch.nrows() as f64;
        let mean = batch.sum_axis(Axis(0)) / rows;
        batch -= &mean;
        self.moments.absorb(Moments {
            rows,
            mean,
            scatter: batch.t().dot(&batch),
            dense_width: None,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Transform {
    pca: Pca,
    mean: Array1<f64>,
    /// One axis after another.
    axes: SharedSlice<f64>,
}

impl Job for Transform {
    fn define(&self, flow: &Flow) -> Result<()> {
        let Pca { input, output, components, layout } = &self.pca;
        let axes = ArrayView2::from_shape((*components, self.mean.len()), &self.axes)?;
        project(flow, input, *layout, &Matrix::new(axes.t(), |x| x), self.mean.as_slice(), output)
    }
}
