//! What a mapper gets: a [`Line`] of text or a [`Row`] of a table.

mod line;
mod parse;
mod row;
mod row_reader;
mod table;

pub use line::Line;
pub use parse::{Parse, ParseError};
pub use row::{Column, Row};
pub use table::Table;

/// The name of `T` without its modules, unless it has type parameters.
pub(crate) fn short_name<T>() -> &'static str {
    let name = std::any::type_name::<T>();
    name.rsplit("::").next().filter(|_| !name.contains('<')).unwrap_or(name)
}
