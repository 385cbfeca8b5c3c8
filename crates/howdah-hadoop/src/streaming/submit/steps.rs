//! From `-mapper`, `-combiner` and `-reducer` to commands and stock classes.

use anyhow::{Context, Result, ensure};
use howdah_config::Configuration;
use howdah_io::input::FileInput;
use howdah_io::writable::{Kind, Kinds};

use super::classes::{Classes, looks_like_class};
use super::formats::InputClass;
use super::protocol;
use super::shipping::Shipment;
use crate::command_line::{CommandLine, Opt};
use crate::keys::{KeyOrder, Router};
use crate::stock::java_regex::JavaRegex;
use crate::stock::{FieldSelection, Folding, StockMapper, StockReducer};
use crate::streaming::Streaming;
use crate::streaming::pipe::{Role, ScriptSettings};
use crate::streaming::program::Step;
use crate::streaming::wire::Hearing;

type Make<S> = fn(&Configuration, InputClass) -> Result<S>;

const MAPPERS: Classes<Make<StockMapper>> = Classes(&[
    ("IdentityMapper", |_, _| Ok(StockMapper::Identity)),
    ("InverseMapper", |_, _| Ok(StockMapper::Inverse)),
    ("RegexMapper", regex_mapper),
    ("TokenCountMapper", |_, _| Ok(StockMapper::Tokens(Kind::Long))),
    ("TokenCounterMapper", |_, _| Ok(StockMapper::Tokens(Kind::Int))),
    ("FieldSelectionMapReduce", field_mapper),
    ("FieldSelectionMapper", field_mapper),
]);

const COMBINERS: Classes<Make<Option<Folding>>> = Classes(&[
    ("LongSumReducer", |_, _| Ok(Some(Folding::Sums))),
    ("IntSumReducer", |_, _| Ok(Some(Folding::Sums))),
    ("ValueAggregatorCombiner", |_, _| Ok(Some(Folding::Aggregates))),
    ("IdentityReducer", |_, _| Ok(None)),
]);

const REDUCERS: Classes<Make<StockReducer>> = Classes(&[
    ("IdentityReducer", |_, _| Ok(StockReducer::Identity)),
    ("LongSumReducer", |_, _| Ok(StockReducer::Sum(Kind::Long))),
    ("IntSumReducer", |_, _| Ok(StockReducer::Sum(Kind::Int))),
    ("ValueAggregatorReducer", |config, _| aggregate(config)),
    ("FieldSelectionMapReduce", |config, _| selection(config, "reduce").map(StockReducer::Fields)),
    ("FieldSelectionReducer", |config, _| selection(config, "reduce").map(StockReducer::Fields)),
]);

/// The steps that will run. Those of a shuffle are ignored in a job without one.
pub(super) struct Steps {
    pub(super) mapper: Step<StockMapper>,
    combiner: Option<Step<Folding>>,
    reducer: Step<StockReducer>,
}

struct Chooser<'a> {
    line: &'a CommandLine,
    config: &'a Configuration,
    shipment: &'a mut Shipment,
    input: InputClass,
}

impl Chooser<'_> {
    /// What the option of this `role` names, or else its property. An empty one is none.
    fn choose<S>(&mut self, role: Role, classes: &Classes<Make<S>>) -> Result<Option<Step<S>>> {
        let (option, property, base_class) = match role {
            Role::Mapper => (Opt::Mapper, "mapred.mapper.class", "Mapper"),
            Role::Combiner => (Opt::Combiner, "mapred.combiner.class", "Reducer"),
            Role::Reducer => (Opt::Reducer, "mapred.reducer.class", "Reducer"),
        };
        let make = match (self.line.first(option), self.config.get(property)?) {
            (None, None) => return Ok(None),
            (Some(""), _) if role != Role::Mapper => return Ok(None),
            (None, Some(class)) => classes.choose(property, &class)?,
            // In the newer API, the base classes are the identities.
            (Some(text), _)
                if text.strip_prefix("org.apache.hadoop.mapreduce.") == Some(base_class) =>
            {
                return Ok(None);
            }
            (Some(text), _) => match classes.find(text) {
                Some(make) if looks_like_class(text) || !self.shipment.has_program(text) => make,
                _ if looks_like_class(text) && !self.shipment.has_program(text) => {
                    let refusal = classes.refuse(option, text);
                    return Err(anyhow::anyhow!("{refusal}, or else give a command"));
                }
                _ => {
                    let script = self.shipment.script(role, text, self.line)?;
                    return Ok(Some(Step::Command(protocol::piped(
                        self.config,
                        script,
                        self.input,
                    )?)));
                }
            },
        };
        Ok(Some(Step::Stock(make(self.config, self.input)?)))
    }
}

impl Steps {
    pub(super) fn new(
        line: &CommandLine,
        config: &Configuration,
        shipment: &mut Shipment,
        input: InputClass,
        shuffles: bool,
    ) -> Result<Self> {
        let mut chooser = Chooser { line, config, shipment, input };
        let mapper =
            chooser.choose(Role::Mapper, &MAPPERS)?.unwrap_or(Step::Stock(StockMapper::Identity));
        let mut steps =
            Self { mapper, combiner: None, reducer: Step::Stock(StockReducer::Identity) };
        if shuffles
            && line.first(Opt::Reducer).is_some_and(|text| text.eq_ignore_ascii_case("aggregate"))
        {
            // It brings its own combiner, in the place of any other.
            steps.combiner = Some(Step::Stock(Folding::Aggregates));
            steps.reducer = Step::Stock(aggregate(config)?);
        } else if shuffles {
            steps.combiner =
                chooser.choose(Role::Combiner, &COMBINERS)?.and_then(|step| match step {
                    Step::Command(command) => Some(Step::Command(command)),
                    Step::Stock(folding) => folding.map(Step::Stock),
                });
            steps.reducer = chooser.choose(Role::Reducer, &REDUCERS)?.unwrap_or(steps.reducer);
        }
        Ok(steps)
    }

    /// Whether a stock class does the mappers' work, so that no script sees where splits end.
    pub(super) fn maps_without_scripts(&self) -> bool {
        !matches!(self.mapper, Step::Command(_) | Step::Stock(StockMapper::Identity))
            && !matches!(self.combiner, Some(Step::Command(_)))
    }

    /// Sets the properties in which Hadoop keeps the commands.
    pub(super) fn describe(&self, config: &mut Configuration) {
        let commands = [
            self.mapper.command(),
            self.combiner.as_ref().and_then(Step::command),
            self.reducer.command(),
        ];
        for (phase, command) in ["map", "combine", "reduce"].into_iter().zip(commands) {
            let text = command.map_or("", |command| &command.script.text);
            let encoded: String = form_urlencoded::byte_serialize(text.as_bytes()).collect();
            config.set(&format!("stream.{phase}.streamprocessor"), encoded);
        }
    }

    /// The kinds that the mapper gives, and those that the job writes.
    ///
    /// They follow from the steps. Hadoop needs some of them declared, and fails if they are wrong.
    pub(super) fn kinds(&self, input: &FileInput) -> Result<(Kinds, Kinds)> {
        let mapped = match &self.mapper {
            Step::Command(command) => command.hearing.kinds(),
            Step::Stock(mapper) => mapper.kinds(input)?,
        };
        let is_folded_by =
            |folding| matches!(self.combiner, Some(Step::Stock(own)) if own == folding);
        if matches!(self.reducer, Step::Stock(StockReducer::Sum(_))) || is_folded_by(Folding::Sums)
        {
            let can_sum = mapped.1.is_whole() || mapped.1 == Kind::Text;
            ensure!(
                can_sum,
                "a sum needs values that are whole numbers or text, but the mapper gives {mapped}"
            );
        }
        if matches!(self.reducer, Step::Stock(StockReducer::Aggregate(_)))
            || is_folded_by(Folding::Aggregates)
        {
            ensure!(
                mapped == Kinds::TEXT,
                "aggregate needs keys and values of text, but the mapper gives {mapped}"
            );
        }
        if let Some(Step::Command(combiner)) = &self.combiner {
            let combined = combiner.hearing.kinds();
            ensure!(
                combined == mapped,
                "{} gives {combined}, but the mapper gives {mapped}; make them agree with \
                 stream.reduce.output and stream.map.output, or leave the combiner out",
                combiner.script
            );
        }
        Ok(match &self.reducer {
            Step::Command(command) => (mapped, command.hearing.kinds()),
            Step::Stock(reducer) => (mapped, reducer.kinds(mapped)),
        })
    }

    pub(super) fn into_program(
        self,
        mut router: Router,
        scripts: ScriptSettings,
    ) -> Result<Streaming> {
        let Self { mapper, mut combiner, reducer } = self;
        // A table gives up its keys in no particular order, which shows if different ones tie.
        combiner.take_if(|combiner| matches!(combiner, Step::Stock(_)) && router.order.is_some());
        let hearings = [mapper.command(), combiner.as_ref().and_then(Step::command)]
            .map(|command| Some(&command?.hearing));
        let combining_order = match hearings {
            [Some(Hearing::Text(map)), Some(Hearing::Text(combine))] => Some(map.clone())
                .filter(|map| map != combine && map.separator() == combine.separator()),
            _ => None,
        };
        if combining_order.is_some() && router.order.is_none() {
            router.set_order(KeyOrder::of_bytes()?);
        }
        Ok(Streaming {
            mapper,
            combiner,
            reducer,
            router,
            combining_order,
            scripts,
            table: Default::default(),
        })
    }
}

fn aggregate(config: &Configuration) -> Result<StockReducer> {
    let limit = config.count("aggregate.max.num.unique.values")?.filter(|&limit| limit > 0);
    // Hadoop takes one value more.
    Ok(StockReducer::Aggregate(limit.map_or(usize::MAX, |limit| limit + 1)))
}

fn regex_mapper(config: &Configuration, _: InputClass) -> Result<StockMapper> {
    let (pattern, group) = ("mapreduce.mapper.regex", "mapreduce.mapper.regexmapper..group");
    let regex =
        config.get(pattern)?.with_context(|| format!("RegexMapper needs -D {pattern}=PATTERN"))?;
    let regex = JavaRegex::try_from(regex).context(pattern)?;
    let group = config.number(group, 0..=regex.groups() as i64 - 1)?.unwrap_or(0);
    Ok(StockMapper::Regex(regex, group as usize))
}

fn field_mapper(config: &Configuration, input: InputClass) -> Result<StockMapper> {
    Ok(StockMapper::Fields(selection(config, "map")?, !input.is_plain_text()))
}

fn selection(config: &Configuration, phase: &str) -> Result<Box<FieldSelection>> {
    let spec = format!("mapreduce.fieldsel.{phase}.output.key.value.fields.spec");
    let separator = config.get_or("mapreduce.fieldsel.data.field.separator", "\t")?;
    FieldSelection::parse(&config.get_or(&spec, "0-:")?, &separator).map(Box::new).context(spec)
}
