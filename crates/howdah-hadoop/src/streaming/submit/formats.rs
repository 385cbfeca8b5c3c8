//! From `-input`, `-inputformat`, `-inputreader` and `-outputformat` to splits and formats.

use anyhow::{Context, Result, ensure};
use howdah_config::{Configuration, input, output, paths};
use howdah_io::codec::Codec;
use howdah_io::input::{Auto, Cutting, FileInput, FixedLength, InputFormat, KeyValue, Xml};
use howdah_io::output::OutputFormat;
use howdah_io::sequence::View;
use howdah_io::text::Delimiter;
use howdah_io::writable::Kinds;
use howdah_io::{Location, MAX_RECORD_BYTES};

use super::classes::Classes;
use crate::command_line::{CommandLine, Opt};

const DIRECTORIES: &str = "mapreduce.input.fileinputformat.inputdir";
const MAPS: &str = "mapreduce.job.maps";

/// A job on HDFS asks for as many maps as on a cluster, unless a second would only cost its start.
const CLUSTER_MAPS: u32 = 2;
const LEAST_HALVED_BYTES: u64 = 1 << 20;

const READER: &str = "stream.recordreader.class";

/// What one of Hadoop's input classes does.
#[derive(Clone, Copy)]
pub(super) struct InputClass {
    format: fn(&Configuration) -> Result<InputFormat>,
    cutting: fn(&Configuration) -> Result<Cutting>,
    quirk: Quirk,
}

#[derive(Clone, Copy, PartialEq)]
enum Quirk {
    None,
    /// Scripts get no keys of it.
    IsPlainText,
    /// Its lines name the files.
    IsManifest,
    /// `-inputreader` takes its place.
    YieldsToReader,
    /// It reads what a record reader does.
    NeedsReader,
}

impl InputClass {
    const fn new(format: fn(&Configuration) -> Result<InputFormat>) -> Self {
        Self { format, cutting: |_| Ok(Cutting::BySize), quirk: Quirk::None }
    }

    pub(super) fn is_plain_text(self) -> bool {
        self.quirk == Quirk::IsPlainText
    }
}

const TEXT: InputClass = InputClass::new(|config| Ok(InputFormat::Text(input::delimiter(config)?)));
const LINES: InputClass = InputClass::new(|_| Ok(InputFormat::Text(Delimiter::LineEnd)));
const KEY_VALUE: InputClass = InputClass::new(key_value);
const SEQUENCE: InputClass = InputClass::new(|_| Ok(InputFormat::Sequence(View::Own)));

#[rustfmt::skip]
const INPUT_CLASSES: Classes<InputClass> = Classes(&[
    ("TextInputFormat", InputClass { quirk: Quirk::IsPlainText, ..TEXT }),
    ("KeyValueTextInputFormat", InputClass { quirk: Quirk::YieldsToReader, ..KEY_VALUE }),
    ("NLineInputFormat", InputClass { cutting: by_lines, ..LINES }),
    ("CombineTextInputFormat", InputClass { cutting: combined, ..TEXT }),
    ("CombineSequenceFileInputFormat", InputClass { cutting: combined, ..SEQUENCE }),
    ("FixedLengthInputFormat", InputClass::new(fixed_length)),
    ("SequenceFileInputFormat", InputClass { quirk: Quirk::YieldsToReader, ..SEQUENCE }),
    ("SequenceFileAsTextInputFormat", InputClass::new(|_| Ok(InputFormat::Sequence(View::Text)))),
    ("SequenceFileAsBinaryInputFormat", InputClass::new(|_| Ok(InputFormat::Sequence(View::Serialized)))),
    ("AutoInputFormat", InputClass::new(|config| Ok(InputFormat::Auto(Auto(input::delimiter(config)?))))),
    ("ManifestTextInputFormat", InputClass { quirk: Quirk::IsManifest, ..KEY_VALUE }),
    ("StreamInputFormat", InputClass { quirk: Quirk::NeedsReader, ..KEY_VALUE }),
]);

const READERS: Classes<InputClass> = Classes(&[
    ("StreamXmlRecordReader", InputClass::new(xml)),
    ("LineRecordReader", KEY_VALUE),
    ("KeyValueLineRecordReader", KEY_VALUE),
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
    let given = line.first(Opt::InputFormat);
    let class = INPUT_CLASSES.choose(Opt::InputFormat, given.unwrap_or("TextInputFormat"))?;
    // With any other format, Hadoop ignores the reader.
    let yields = has_reader && (given.is_none() || class.quirk == Quirk::YieldsToReader);
    if !yields && class.quirk != Quirk::NeedsReader {
        return Ok(class);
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
    let (format, cutting) = ((class.format)(config)?, (class.cutting)(config)?);
    let mut patterns = Vec::new();
    for list in config.get(DIRECTORIES)?.as_deref().into_iter().chain(line.all(Opt::Input)) {
        patterns.extend(input::patterns(config, list)?);
    }
    let mut files = input::list(config, &patterns, Some(output))?;
    if class.quirk == Quirk::IsManifest {
        files = input::list_from_manifests(config, &files, Some(output))?;
    }
    if paths::has_default_store(config)
        && files.iter().map(|file| file.length).sum::<u64>() >= LEAST_HALVED_BYTES
    {
        config.set_default(MAPS, CLUSTER_MAPS);
    }
    // In other formats and in bzip2, the cuts show in the records.
    let cuts_finer = may_cut_finer
        && class.is_plain_text()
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

fn key_value(config: &Configuration) -> Result<InputFormat> {
    let name = "mapreduce.input.keyvaluelinerecordreader.key.value.separator";
    // Hadoop takes the low byte of the first character.
    let first = config.get_or(name, "\t")?.encode_utf16().next();
    Ok(InputFormat::KeyValue(KeyValue(first.map_or(b'\t', |unit| unit as u8))))
}

fn fixed_length(config: &Configuration) -> Result<InputFormat> {
    let name = "fixedlengthinputformat.record.length";
    let length = config.number(name, 1..=MAX_RECORD_BYTES as i64)?;
    let length = length.with_context(|| format!("FixedLengthInputFormat needs -D {name}=BYTES"))?;
    Ok(InputFormat::FixedLength(FixedLength(length as u32)))
}

fn xml(config: &Configuration) -> Result<InputFormat> {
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
    Ok(InputFormat::Xml(Xml([mark("begin")?, mark("end")?])))
}

fn by_lines(config: &Configuration) -> Result<Cutting> {
    let lines = config.number("mapreduce.input.lineinputformat.linespermap", 1..=i64::MAX)?;
    Ok(Cutting::ByLines(lines.unwrap_or(1).cast_unsigned()))
}

fn combined(config: &Configuration) -> Result<Cutting> {
    let size = config.count("mapreduce.input.fileinputformat.split.maxsize")?;
    Ok(Cutting::Combined(size.filter(|&size| size > 0).map_or(u64::MAX, |size| size as u64)))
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
