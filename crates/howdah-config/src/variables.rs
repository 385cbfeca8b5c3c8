//! The variables that `-cmdenv` gives to scripts.

use anyhow::{Result, bail};

/// Splits `-cmdenv` values into variables. A word that is not `NAME=...` continues a value.
pub fn parse<'a>(values: impl Iterator<Item = &'a str>) -> Result<Vec<(String, String)>> {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c))
    };
    let mut variables: Vec<(String, String)> = Vec::new();
    for text in values {
        let first = variables.len();
        for word in text.split(' ') {
            match (
                word.split_once('=').filter(|(name, _)| is_name(name)),
                variables[first..].last_mut(),
            ) {
                (Some((name, value)), _) => variables.push((name.to_owned(), value.to_owned())),
                (None, Some((_, value))) => value.extend([" ", word]),
                (None, None) if word.is_empty() => {}
                (None, None) => bail!("-cmdenv needs NAME=VALUE, not `{text}`"),
            }
        }
    }
    for (_, value) in &mut variables {
        value.truncate(value.trim_end_matches(' ').len());
    }
    Ok(variables)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_keeps_its_spaces() {
        let variables = parse(["A=x  y -Dk=v B=2", " C= "].into_iter()).unwrap();
        let expected = [("A", "x  y -Dk=v"), ("B", "2"), ("C", "")];
        assert_eq!(variables, expected.map(|(name, value)| (name.to_owned(), value.to_owned())));
    }
}
