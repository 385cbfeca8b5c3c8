//! The cases, in groups that each make a table.

mod cluster;
mod codecs;
mod commands;
mod contenders;
mod formats;
mod limits;
mod real;
mod scripts;
mod shapes;
mod typed;

use crate::case::Case;

pub(crate) struct Group {
    pub(crate) name: &'static str,
    pub(crate) cases: fn() -> Vec<Case>,
    /// Whether it runs without being named.
    pub(crate) is_usual: bool,
}

pub(crate) const GROUPS: [Group; 10] = [
    Group { name: "sizes", cases: shapes::sizes, is_usual: true },
    Group { name: "shapes", cases: shapes::shapes, is_usual: true },
    Group { name: "scripts", cases: scripts::all, is_usual: true },
    Group { name: "formats", cases: formats::all, is_usual: true },
    Group { name: "typed", cases: typed::all, is_usual: true },
    Group { name: "real", cases: real::all, is_usual: true },
    Group { name: "codecs", cases: codecs::all, is_usual: true },
    Group { name: "commands", cases: commands::all, is_usual: true },
    Group { name: "cluster", cases: cluster::all, is_usual: false },
    Group { name: "limits", cases: limits::all, is_usual: false },
];
