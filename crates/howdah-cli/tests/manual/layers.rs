//! Dependencies point one way, as docs/architecture.md says.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::checkout;
use crate::sandbox::read_tree;

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|own: char| !(own.is_alphanumeric() || "_-".contains(own)))
        .filter(|own| !own.is_empty())
}

/// Each top-level module under `source`, and the others that its code uses.
fn uses(source: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let root = ["lib.rs", "main.rs"]
        .iter()
        .find_map(|own| fs::read_to_string(source.join(own)).ok())
        .unwrap();
    // The root gives some items a shorter name.
    let mut owners = BTreeMap::new();
    for export in root.split("pub use ").skip(1).map(|rest| rest.split_once(';').unwrap().0) {
        owners.extend(words(export).skip(1).map(|item| (item, words(export).next().unwrap())));
    }
    let mut uses = BTreeMap::<_, BTreeSet<_>>::new();
    for (path, bytes) in read_tree(source).into_iter().filter(|own| !own.0.ends_with("tests.rs")) {
        let module = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let text = String::from_utf8(bytes).unwrap();
        let lines = text.lines().take_while(|line| !line.ends_with("mod tests {"));
        let code: String = lines.flat_map(|line| [line.split("//").next().unwrap(), " "]).collect();
        for path in code.replace("$crate", "").split("crate::").skip(1) {
            let items = if path.starts_with('{') {
                path.split_once(';').unwrap().0
            } else {
                words(path).next().unwrap()
            };
            let used = items.split(',').filter_map(|item| words(item).next());
            let used =
                used.map(|item| *owners.get(item).unwrap_or(&item)).filter(|own| *own != module);
            uses.entry(module.to_owned()).or_default().extend(used.map(str::to_owned));
        }
    }
    uses
}

#[test]
fn the_modules_of_a_crate_form_no_circle() {
    for own in fs::read_dir(checkout().join("crates")).unwrap().map(|own| own.unwrap().path()) {
        let mut left = uses(&own.join("src"));
        let is_bottom = |used: &BTreeSet<String>, left: &BTreeMap<_, _>| {
            !used.iter().any(|own| left.contains_key(own))
        };
        while let Some(bottom) =
            left.iter().find(|own| is_bottom(own.1, &left)).map(|own| own.0.clone())
        {
            left.remove(&bottom);
        }
        assert!(left.is_empty(), "{}: {left:?}", own.display());
    }
}

#[test]
fn a_crate_depends_only_on_those_above_it_in_the_table() {
    let page = fs::read_to_string(checkout().join("docs/architecture.md")).unwrap();
    let table = page.split("\n## ").find(|section| section.starts_with("Crates")).unwrap();
    let cells = table.lines().filter_map(|line| line.split('|').nth(1));
    let names: Vec<_> = cells.flat_map(words).filter(|own| own.starts_with("howdah")).collect();
    assert_eq!(names.len(), fs::read_dir(checkout().join("crates")).unwrap().count());
    for (place, name) in names.iter().enumerate() {
        let manifest =
            fs::read_to_string(checkout().join(format!("crates/{name}/Cargo.toml"))).unwrap();
        let mut used = manifest
            .lines()
            .filter_map(|line| words(line).next())
            .filter(|own| own.starts_with("howdah"));
        assert!(used.all(|own| names[..place].contains(&own)), "{name}");
    }
}
