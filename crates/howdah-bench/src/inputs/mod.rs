//! Inputs. Each is generated from the seed once, and then kept.

mod lines;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use fastrand::Rng;

pub(crate) use lines::Shape;

pub(crate) const KB: f64 = 1e3;
pub(crate) const MB: f64 = 1e6;
pub(crate) const GB: f64 = 1e9;

#[derive(Clone, Copy)]
pub(crate) enum Input {
    /// One file of so many bytes.
    File(Shape, f64),
    /// So many files of so many bytes each.
    Files(Shape, usize, f64),
    /// What `scripts/peers.sh` has fetched, by its path in the benchmark's directory.
    Fetched(&'static str),
}

impl Input {
    /// Its absolute path. It is generated in `directory` unless it is there.
    pub(crate) fn generate(self, seed: u64, scale: f64, directory: &Path) -> Result<PathBuf> {
        let (shape, files, bytes) = match self {
            Self::Fetched(path) => return Ok(directory.join(path)),
            Self::File(shape, bytes) => (shape, None, bytes * scale),
            Self::Files(shape, files, bytes) => (shape, Some(files as f64 * scale), bytes),
        };
        let path = directory.join(format!("{shape:?}-{}x{bytes}-{seed}", files.unwrap_or(1.0)));
        if path.exists() {
            return Ok(path);
        }
        let (unfinished, random) =
            (path.with_added_extension("unfinished"), &mut Rng::with_seed(seed));
        match files {
            None => write(&unfinished, shape, bytes, random)?,
            Some(files) => {
                fs_err::create_dir_all(&unfinished)?;
                for file in 0..files as usize {
                    write(&unfinished.join(format!("{file:05}.txt")), shape, bytes, random)?;
                }
            }
        }
        fs_err::rename(unfinished, &path)?;
        Ok(path)
    }
}

fn write(path: &Path, shape: Shape, bytes: f64, random: &mut Rng) -> Result<()> {
    let mut file = BufWriter::with_capacity(1 << 20, fs_err::File::create(path)?);
    let (mut written, mut number) = (0, 0);
    while written < bytes as usize {
        let line = shape.line(random, number, bytes);
        writeln!(file, "{line}")?;
        (written, number) = (written + line.len() + 1, number + 1);
    }
    Ok(file.flush()?)
}
