//! The help, the completions and the manual page.

use crate::Sandbox;

fn printed(sandbox: &Sandbox, script: &str) -> String {
    sandbox.leave(&mut sandbox.as_user(script)).succeeded().stdout
}

/// The first word of each line that a help lists.
fn listed(help: &str, after: &str) -> Vec<String> {
    let lines = help.split_once(after).unwrap().1.trim_start_matches('\n').lines();
    let lines = lines.take_while(|line| !line.is_empty());
    lines.map(|line| line.split_whitespace().next().unwrap().to_owned()).collect()
}

#[test]
fn each_command_has_examples_that_it_accepts() {
    let sandbox = Sandbox::new();
    let mut commands = listed(&printed(&sandbox, "howdah --help"), "Commands:");
    commands.retain(|own| own != "help");
    let examples = listed(&printed(&sandbox, "howdah example"), "[OPTIONS]");
    commands.extend(examples.iter().map(|name| format!("example {name}")));
    assert!(commands.len() > 20);
    for command in commands {
        let help = printed(&sandbox, &format!("howdah {command} --help"));
        if !command.contains(' ') {
            assert_eq!(printed(&sandbox, &format!("howdah help {command}")).trim(), help.trim());
        }
        let shown = help.split_once("\nExample").expect(&command).1.lines().skip(1);
        for example in shown.map(|line| line.split(['>', '|']).next().unwrap().trim()) {
            assert!(example.starts_with(&format!("howdah {command}")), "{example}");
            let run = sandbox.leave(&mut sandbox.as_user(example));
            let is_misuse = [2, 255].contains(&run.code) || run.stderr.contains("option");
            assert!(!is_misuse, "{example}: {}", run.stderr);
        }
    }
}

#[test]
fn asking_for_help_runs_nothing() {
    let sandbox = Sandbox::with(&[("precious", "")]);
    for (words, text) in [
        ("fs -rm precious", "Remove files"),
        ("streaming loadtb", "-mapper COMMAND"),
        ("example sort precious out", "Sorts lines"),
        ("shim install", "Lay out"),
    ] {
        assert!(printed(&sandbox, &format!("howdah help {words}")).contains(text), "{words}");
    }
    assert_eq!(sandbox.list("."), ["precious"]);
}

#[test]
fn bash_completes_commands_and_the_options_of_each_parser() {
    let complete = |words: &str| {
        let script = format!(
            r#"source <(howdah completions bash); COMP_WORDS=(howdah {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _howdah howdah "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}""#
        );
        printed(&Sandbox::new(), &script).trim().to_owned()
    };
    assert_eq!(complete("str"), "streaming");
    assert_eq!(complete("streaming --numR"), "--numReduceTasks");
    assert_eq!(complete("streaming -input a -ma"), "-mapper");
    assert_eq!(complete("check --mem"), "--memory");
    assert_eq!(complete("fs -getm"), "-getmerge");
    assert_eq!(complete("example grep --pat"), "--pattern");
    assert_eq!(complete("new a --lang r"), "rust");
}

#[test]
fn the_manual_page_has_each_command_and_each_option_of_streaming() {
    let sandbox = Sandbox::new();
    let page = printed(&sandbox, "howdah man").replace(r"\-", "-");
    for command in listed(&printed(&sandbox, "howdah --help"), "Commands:") {
        assert!(
            command == "help" || page.contains(&format!(".SH HOWDAH {}\n", command.to_uppercase()))
        );
    }
    let options = listed(&printed(&sandbox, "howdah streaming -help"), "one dash or two:");
    assert!(options.len() > 30 && options.iter().all(|option| page.contains(option)));
    assert_eq!(
        printed(&sandbox, "howdah --version"),
        format!("howdah {}\n", env!("CARGO_PKG_VERSION"))
    );
}
