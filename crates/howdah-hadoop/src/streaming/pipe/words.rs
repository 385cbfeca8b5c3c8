//! The words of a command, and which of them may be files.

/// Splits as Hadoop does: a word ends at a space and at every quote, and nothing is an escape.
pub(crate) fn split_words(command: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut open_quote = None;
    for character in command.chars() {
        match (open_quote, character) {
            (None, ' ') => {}
            (None, '"' | '\'') => open_quote = Some(character),
            (Some(quote), _) if quote == character => open_quote = None,
            _ => {
                words.last_mut().expect("a word is always open").push(character);
                continue;
            }
        }
        words.push(String::new());
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Those of `words` that may name a file to read or to run, in the script of a `sh -c` too.
pub(crate) fn paths_named_by(words: &[String]) -> impl Iterator<Item = &str> {
    let shell_words = shell_script(words).into_iter().flat_map(words_read_by);
    words.iter().map(String::as_str).chain(shell_words).map(|word| {
        word.split_once('=').filter(|_| word.starts_with('-')).map_or(word, |(_, value)| value)
    })
}

/// Whether `program` is a Bourne shell.
pub(super) fn is_shell(program: &str) -> bool {
    matches!(program.rsplit('/').next(), Some("sh" | "bash" | "dash" | "ksh" | "zsh"))
}

/// The script of a command such as `sh -c SCRIPT` or `bash -o pipefail -ec SCRIPT`.
pub(super) fn shell_script(words: &[String]) -> Option<&str> {
    let takes_script =
        |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    let after_shell = words.iter().skip_while(|word| !is_shell(word));
    after_shell.skip_while(|word| !takes_script(word)).nth(1).map(String::as_str)
}

/// The words of a shell script, less those that it redirects output to.
fn words_read_by(script: &str) -> impl Iterator<Item = &str> {
    let is_boundary =
        |character: char| character.is_whitespace() || "|&;<()`'\"".contains(character);
    script.split('>').enumerate().flat_map(move |(index, text)| {
        text.split(is_boundary).filter(|word| !word.is_empty()).skip(usize::from(index > 0))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_end_at_spaces_and_quotes_only() {
        assert_eq!(split_words(r#"a"b c"d  '' e\ f"#), ["a", "b c", "d", r"e\", "f"]);
        assert_eq!(split_words("a\tb 'open \"to the end"), ["a\tb", "open \"to the end"]);
    }
}
