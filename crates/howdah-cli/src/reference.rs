//! The shell completions and the manual page, from the definitions that the parsers use.

use anyhow::Result;
use clap::builder::PossibleValue;
use clap::{Arg, ArgAction, Command, CommandFactory, ValueHint};
use clap_complete::Shell;
use clap_mangen::Man;
use howdah_examples::EXAMPLES;
use howdah_hadoop::command_line::{self, Definition};
use howdah_hadoop::fs;

use crate::{commands, example, streaming};

pub(crate) fn completions(shell: Shell) -> Result<String> {
    let mut script = Vec::new();
    let mut howdah = all_commands();
    if shell == Shell::Bash {
        // To clap no long option has one dash, but bash offers an operand's values just as well.
        let spellings = command_line::documented().map(|own| own.spelling.clone());
        let words = Arg::new("WORD").value_parser(Vec::from_iter(
            spellings.filter(|own| !own.starts_with("--") && own != "-D"),
        ));
        for name in ["streaming", "check"] {
            howdah = howdah.mut_subcommand(name, |own| own.arg(words.clone()));
        }
    }
    clap_complete::generate(shell, &mut howdah, "howdah", &mut script);
    Ok(String::from_utf8(script)?)
}

/// One page, with a section for each command.
pub(crate) fn manual_page() -> Result<String> {
    let (mut howdah, mut page) = (all_commands().disable_help_subcommand(true), Vec::new());
    howdah.build();
    let man = Man::new(howdah.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    let mut page = String::from_utf8(page)? + &epilogue(&howdah);
    for command in howdah.get_subcommands() {
        page += &section(command)?;
    }
    Ok(page)
}

fn section(command: &Command) -> Result<String> {
    let (name, man, mut text) = (command.get_name(), Man::new(command.clone()), Vec::new());
    man.render_description_section(&mut text)?;
    // These would list Streaming's options again.
    if !["streaming", "check"].contains(&name) {
        man.render_synopsis_section(&mut text)?;
    }
    if name != "check" {
        man.render_options_section(&mut text)?;
    }
    let text = String::from_utf8(text)?.replace(".SH DESCRIPTION\n", "").replace(".SH ", ".SS ");
    let inner = command.get_subcommands().filter(|own| !own.is_hide_set()).map(|own| {
        let about = own.get_about().unwrap_or_default().to_string();
        format!(".TP\n.B {}\n{}\n", own.get_name(), escape(&about))
    });
    Ok(format!(
        ".SH HOWDAH {}\n{text}{}{}",
        name.to_uppercase(),
        inner.collect::<String>(),
        epilogue(command)
    ))
}

/// What the help of `command` ends in, line for line.
fn epilogue(command: &Command) -> String {
    format!(
        ".PP\n.nf\n{}\n.fi\n",
        escape(&command.get_after_help().unwrap_or_default().to_string())
    )
}

fn escape(text: &str) -> String {
    text.replace('-', r"\-").replace('\'', r"\(aq").replace('~', r"\(ti")
}

/// The commands, with the options of those that parse their own.
fn all_commands() -> Command {
    let describe = |command: Command| {
        let name = command.get_name().to_owned();
        let bare = Command::new(&name).about(command.get_about().cloned().unwrap_or_default());
        match &*name {
            "streaming" => with_streaming_options(bare).after_help(format!(
                "Each option takes one dash or two.\n{}",
                command_line::EPILOGUE
            )),
            "check" => with_streaming_options(bare).after_help(streaming::CHECK_EPILOGUE),
            "fs" => with_fs_commands(bare).after_help(fs::EPILOGUE),
            "example" => {
                let examples = EXAMPLES.iter().map(|own| (own.command)().name(own.name));
                bare.subcommands(examples).after_help(example::EPILOGUE)
            }
            _ => command,
        }
    };
    commands::Command::command().mut_subcommands(describe)
}

fn with_streaming_options(command: Command) -> Command {
    let option = |Definition { spelling, value, help, .. }: &Definition| {
        let name = spelling.trim_start_matches('-').to_owned();
        let option = Arg::new(&name).help(help);
        let option = if name == "D" { option.short('D') } else { option.long(name) };
        match *value {
            "" => option.action(ArgAction::SetTrue),
            value => {
                option.value_name(value).action(ArgAction::Append).value_hint(ValueHint::AnyPath)
            }
        }
    };
    command.disable_help_flag(true).args(command_line::documented().map(option))
}

fn with_fs_commands(command: Command) -> Command {
    let value = |own: &fs::Command| {
        PossibleValue::new(format!("-{}", own.name)).help(format!("{}: {}", own.about, own.usage))
    };
    let commands = Arg::new("COMMAND")
        .help("What to do")
        .value_parser(Vec::from_iter(fs::COMMANDS.iter().map(value)));
    let operands = Arg::new("ARGUMENTS").help("Its flags and paths").action(ArgAction::Append);
    command.args([commands, operands.value_hint(ValueHint::AnyPath)])
}
