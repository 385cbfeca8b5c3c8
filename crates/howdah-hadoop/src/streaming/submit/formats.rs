//! From `-input`, `-inputformat`, `-inputreader` and `-outputformat` to splits and formats.

use anyhow::{Context, Result, ensure};
use howdah_config::{Configuration, input, output, paths};
use howdah_io::Location;
use howdah_io::codec::Codec;
use howdah_io::input::{Cutting, FileInput, InputFormat};
use howdah_io::output::OutputFormat;
use howdah_io::sequence::View;
use howdah_io::text::{Delimiter, MAX_RECORD_BYTES};
use howdah_io::writable::Kinds;

use super::classes::Classes;
use crate::command_line::{CommandLine, Opt};

const DIRECTORIES: &str = "mapreduce.input.fileinputformat.inputdir";
const MAPS: &str = "mapreduce.job.maps";

/// A job on HDFS asks for as many maps as on a cluster, unless a second would only cost its start.
const CLUSTER_MAPS: u32 = 2;
const LEAST_HALVED_BYTES: u64 = 1 << 20;

const READER: &str = "stream.recordreader.class";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum InputClass {
    Text,
    KeyValue,
    NLine,
    CombineText,
    CombineSequence,
    FixedLength,
    Sequence(View),
    Auto,
    Manifest,
    /// It reads what a record reader does.
    Stream,
    Xml,
}

const INPUT_CLASSES: Classes<InputClass> = Classes(&[
    ("TextInputFormat", InputClass::Text),
    ("KeyValueTextInputFormat", InputClass::KeyValue),
    ("NLineInputFormat", InputClass::NLine),
    ("CombineTextInputFormat", InputClass::CombineText),
    ("CombineSequenceFileInputFormat", InputClass::CombineSequence),
    ("FixedLengthInputFormat", InputClass::FixedLength),
    ("SequenceFileInputFormat", InputClass::Sequence(View::Own)),
    ("SequenceFileAsTextInputFormat", InputClass::Sequence(View::Text)),
    ("SequenceFileAsBinaryInputFormat", InputClass::Sequence(View::Serialized)),
    ("AutoInputFormat", InputClass::Auto),
    ("ManifestTextInputFormat", InputClass::Manifest),
    ("StreamInputFormat", InputClass::Stream),
]);

const READERS: Classes<InputClass> = Classes(&[
    ("StreamXmlRecordReader", InputClass::Xml),
    ("LineRecordReader", InputClass::KeyValue),
    ("KeyValueLineRecordReader", InputClass::KeyValue),
]);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OutputClass {
    Text,
    LazyText,
    Sequence,
    Null,
    ByKey { keeps_key: bool },
}

const OUTPUT_CLASSES: Classes<OutputClass> = Classes(&[
    ("TextOutputFormat", OutputClass::Text),
    ("SequenceFileOutputFormat", OutputClass::Sequence),
    ("NullOutputFormat", OutputClass::Null),
    ("MultipleValueOutputFormat", OutputClass::ByKey { keeps_key: false }),
    ("MultipleTextOutputFormatByKey", OutputClass::ByKey { keeps_key: true }),
    // Only a subclass would choose other files.
    ("MultipleTextOutputFormat", OutputClass::LazyText),
]);

/// The class that reads the input. It sets the properties that `-inputreader` stands for.
pub(super) fn input_class(line: &CommandLine, config: &mut Configuration) -> Result<InputClass> {
    let mut reader = line.first(Opt::InputReader).into_iter().flat_map(|spec| spec.split(','));
    let has_reader = reader.next().inspect(|class| config.set(READER, class)).is_some();
    for (name, value) in reader.map(|setting| setting.split_once('=').unwrap_or((setting, ""))) {
        config.set(&format!("stream.recordreader.{name}"), value);
    }
    let given = line
        .first(Opt::InputFormat)
        .map(|class| INPUT_CLASSES.choose(Opt::InputFormat, class))
        .transpose()?;
    match given {
        // With any other format, Hadoop ignores the reader.
        None | Some(InputClass::KeyValue | InputClass::Sequence(View::Own)) if has_reader => {}
        Some(InputClass::Stream) => {}
        class => return Ok(class.unwrap_or(InputClass::Text)),
    }
    READERS.choose(Opt::InputReader, &config.get_or(READER, "LineRecordReader")?)
}

pub(super) fn output_class(line: &CommandLine) -> Result<OutputClass> {
    OUTPUT_CLASSES
        .choose(Opt::OutputFormat, line.first(Opt::OutputFormat).unwrap_or("TextOutputFormat"))
}

/// Lists and cuts the input, and sets the properties that describe it to scripts.
pub(super) fn input(
    line: &CommandLine,
    config: &mut Configuration,
    class: InputClass,
    output: &Location,
    may_cut_finer: bool,
) -> Result<FileInput> {
    let (format, cutting) = (input_format(config, class)?, cutting(config, class)?);
    let mut patterns = Vec::new();
    for list in config.get(DIRECTORIES)?.as_deref().into_iter().chain(line.all(Opt::Input)) {
        patterns.extend(input::patterns(config, list)?);
    }
    let mut files = input::list(config, &patterns, Some(output))?;
    if class == InputClass::Manifest {
        files = input::list_from_manifests(config, &files, Some(output))?;
    }
    if paths::has_default_store(config)
        && files.iter().map(|file| file.length).sum::<u64>() >= LEAST_HALVED_BYTES
    {
        config.set_default(MAPS, CLUSTER_MAPS);
    }
    // In other formats and in bzip2, the cuts show in the records.
    let cuts_finer = may_cut_finer
        && class == InputClass::Text
        && files.iter().all(|file| file.codec != Codec::Bzip2);
    let max_size = if cuts_finer { input::fine_split_size(&files) } else { u64::MAX };
    let input = FileInput::new(files, format, cutting, input::split_sizing(config, max_size)?)?;

    let uris = patterns.iter().map(|pattern| Ok(pattern.locate()?.uri().display().to_string()));
    config.set(DIRECTORIES, uris.collect::<Result<Vec<_>>>()?.join(","));
    config.set("mapreduce.input.fileinputformat.numinputfiles", input.files.len());
    config.set(MAPS, input.units(1).count());
    config.set(
        "mapred.input.format.class",
        line.first(Opt::InputFormat).unwrap_or("org.apache.hadoop.mapred.TextInputFormat"),
    );
    Ok(input)
}

fn input_format(config: &Configuration, class: InputClass) -> Result<InputFormat> {
    Ok(match class {
        InputClass::Text | InputClass::CombineText => InputFormat::Text(input::delimiter(config)?),
        InputClass::NLine => InputFormat::Text(Delimiter::LineEnd),
        InputClass::Auto => InputFormat::Auto(input::delimiter(config)?),
        InputClass::Sequence(view) => InputFormat::Sequence(view),
        InputClass::CombineSequence => InputFormat::Sequence(View::Own),
        InputClass::KeyValue | InputClass::Manifest | InputClass::Stream => {
            let separator = config
                .get_or("mapreduce.input.keyvaluelinerecordreader.key.value.separator", "\t")?;
            // Hadoop takes the low byte of the first character.
            InputFormat::KeyValue(separator.encode_utf16().next().map_or(b'\t', |unit| unit as u8))
        }
        InputClass::FixedLength => {
            let name = "fixedlengthinputformat.record.length";
            let length = config.number(name, 1..=MAX_RECORD_BYTES as i64)?;
            InputFormat::FixedLength(
                length.with_context(|| format!("FixedLengthInputFormat needs -D {name}=BYTES"))?
                    as u32,
            )
        }
        InputClass::Xml => {
            ensure!(
                !config.flag("stream.recordreader.slowmatch", false)?,
                "slowmatch=true is not supported for StreamXmlRecordReader; give plain marks, without it"
            );
            let mark = |name| {
                let mark = config.get(&format!("stream.recordreader.{name}"))?;
                mark.map(String::into_bytes).with_context(|| {
                    format!("{name}= is missing, as in -inputreader 'StreamXmlRecordReader,begin=<page>,end=</page>'")
                })
            };
            InputFormat::Xml([mark("begin")?, mark("end")?])
        }
    })
}

fn cutting(config: &Configuration, class: InputClass) -> Result<Cutting> {
    Ok(match class {
        InputClass::NLine => {
            let lines =
                config.number("mapreduce.input.lineinputformat.linespermap", 1..=i64::MAX)?;
            Cutting::ByLines(lines.unwrap_or(1).cast_unsigned())
        }
        InputClass::CombineText | InputClass::CombineSequence => {
            let size = config
                .count("mapreduce.input.fileinputformat.split.maxsize")?
                .filter(|&size| size > 0);
            Cutting::Combined(size.map_or(u64::MAX, |size| size as u64))
        }
        _ => Cutting::BySize,
    })
}

/// The format of an output that holds these `kinds`.
pub(super) fn output(
    config: &Configuration,
    class: OutputClass,
    kinds: Kinds,
) -> Result<OutputFormat> {
    Ok(match class {
        OutputClass::Text | OutputClass::LazyText => {
            OutputFormat::Text(output::lines(config, kinds)?)
        }
        OutputClass::ByKey { keeps_key } => {
            OutputFormat::ByKey(output::lines(config, kinds)?, keeps_key)
        }
        OutputClass::Sequence => OutputFormat::Sequence(output::sequence_layout(config, kinds)?),
        OutputClass::Null => OutputFormat::Null,
    })
}
