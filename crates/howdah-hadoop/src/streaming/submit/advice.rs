//! A line of advice for each setting that Hadoop ignores in silence. None changes the result.

use anyhow::Result;
use howdah_config::{Configuration, job, nearest_name};

use super::protocol;
use super::routing::{
    self, COMPARATOR, COMPARATOR_OPTIONS, Order, PARTITIONER_FIELDS, PARTITIONER_OPTIONS,
    Partitioning,
};
use super::steps::Steps;
use crate::command_line::{CommandLine, Opt, PROTOCOLS};
use crate::streaming::program::{Piped, Step};
use crate::streaming::wire::Hearing;

/// The options of which only the first counts.
const SINGLE: [Opt; 10] = [
    Opt::Mapper,
    Opt::Combiner,
    Opt::Reducer,
    Opt::Output,
    Opt::NumReduceTasks,
    Opt::Partitioner,
    Opt::InputFormat,
    Opt::InputReader,
    Opt::OutputFormat,
    Opt::Io,
];

/// Properties that Streaming sets from an option alone, whatever `-D` says.
const OVERRIDDEN: [(&str, Opt); 4] = [
    ("mapred.input.format.class", Opt::InputFormat),
    ("mapreduce.job.inputformat.class", Opt::InputFormat),
    ("mapred.output.format.class", Opt::OutputFormat),
    ("mapreduce.job.outputformat.class", Opt::OutputFormat),
];

pub(super) fn gather(
    line: &CommandLine,
    config: &Configuration,
    steps: &Steps,
) -> Result<Vec<String>> {
    let mut advice: Vec<String> = job::unknown_own(config).collect();
    for option in SINGLE {
        let first = line.first(option).unwrap_or_default();
        let later = line.all(option).find(|later| *later != first);
        advice.extend(later.map(|later| {
            format!("{option} is given twice; `{first}` counts, and `{later}` is ignored")
        }));
    }
    for setting in line.all(Opt::Define).chain(line.all(Opt::JobConf)) {
        advice.extend(of_setting(setting));
    }
    for (name, option) in OVERRIDDEN.into_iter().filter(|(_, option)| !line.has(*option)) {
        advice.extend(
            config
                .get(name)?
                .map(|class| format!("Streaming ignores {name}; write {option} {class}")),
        );
    }
    for name in PROTOCOLS {
        let unknown = config
            .get(name)?
            .filter(|value| !protocol::NAMES.contains(&&*value.to_ascii_lowercase()));
        advice.extend(unknown.map(|value| {
            format!("`{value}` is taken for text; the protocols are {}", protocol::NAMES.join(", "))
        }));
    }
    if job::reducers(config)? > 0 {
        of_key_fields(config, steps, &mut advice)?;
    }
    advice.dedup();
    Ok(advice)
}

/// What is wrong with one `-D NAME=VALUE`, on its own.
fn of_setting(setting: &str) -> Option<String> {
    let Some((name, value)) = setting.split_once('=') else {
        return Some(format!("-D {setting} is ignored, since it has no ="));
    };
    if let Some(nearest) = nearest_name(name) {
        return Some(format!("Hadoop has no property {name}; did you mean {nearest}?"));
    }
    let is_literal = name.ends_with("separator") && !name.contains("data.field")
        || name.ends_with("record.delimiter");
    let escape = [r"\t", r"\n", r"\r", r"\u0", r"\0", r"\x"]
        .into_iter()
        .find(|escape| is_literal && value.contains(escape))?;
    Some(format!(
        "{name} takes `{escape}` as the {} characters that were typed; for the control character, write $'{value}' in bash",
        escape.len()
    ))
}

fn of_key_fields(config: &Configuration, steps: &Steps, advice: &mut Vec<String>) -> Result<()> {
    let (ordering, partitioning) = (routing::ordering(config)?, routing::partitioning(config)?);
    let options = config.get(COMPARATOR_OPTIONS)?;
    if options.is_some() && ordering != Order::KeyFields {
        advice.push(format!(
            "{COMPARATOR_OPTIONS} is ignored without -D {COMPARATOR}=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"
        ));
    }
    for name in [PARTITIONER_OPTIONS, PARTITIONER_FIELDS] {
        if config.get(name)?.is_some() && partitioning != Partitioning::KeyFields {
            advice.push(format!("{name} is ignored without -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"));
        }
    }
    let words = options.iter().flat_map(|options| options.split_ascii_whitespace());
    for word in words.filter(|word| {
        word.starts_with('-') && !word.starts_with("-k") && !matches!(*word, "-n" | "-r" | "-nr")
    }) {
        let instead = if word == "-rn" { "write -nr" } else { "it knows only -k, -n, -r and -nr" };
        advice.push(format!("the comparator ignores {word}; {instead}"));
    }

    // A key that ends at the Nth separator has N fields at most.
    let Step::Command(Piped { hearing: Hearing::Text(splitter), .. }) = &steps.mapper else {
        return Ok(());
    };
    let in_key = protocol::key_fields(config, "map")?;
    if splitter.separator() == routing::field_separator(config)?.as_bytes() {
        let users = [
            (
                "comparator",
                (ordering == Order::KeyFields)
                    .then(|| routing::key_fields(config, COMPARATOR_OPTIONS)),
            ),
            (
                "partitioner",
                (partitioning == Partitioning::KeyFields)
                    .then(|| routing::partitioner_fields(config)),
            ),
        ];
        for (user, fields) in users {
            let last = fields.transpose()?.flatten().map(|fields| fields.last_start_field());
            advice.extend(last.filter(|&last| last > in_key).map(|last| {
                format!(
                    "the {user} sees only the key, which ends with field {in_key}, so field {last} is \
                     never there; add -D stream.num.map.output.key.fields={last}"
                )
            }));
        }
    }
    Ok(())
}
