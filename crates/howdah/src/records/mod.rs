//! What a mapper gets: a [`Line`] of text or a [`Row`] of a table.

mod line;
mod parse;
mod row;
mod row_reader;
mod table;

use howdah_io::text::Delimiter;

pub use line::Line;
pub use parse::{Parse, ParseError};
pub use row::{Column, Row};
pub use table::Table;

/// What ends a record of a dataset.
pub(crate) fn dataset_delimiter() -> Delimiter {
    Delimiter::Custom(vec![0])
}

/// The name of `T` without its modules, unless it has type parameters.
pub(crate) fn short_name<T>() -> &'static str {
    let name = std::any::type_name::<T>();
    name.rsplit("::").next().filter(|_| !name.contains('<')).unwrap_or(name)
}
