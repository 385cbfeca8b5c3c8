//! What runs a job's tasks, and with how much of each machine.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use howdah_io::secrets;
use howdah_runtime::{EngineChoice, Resources, SparkSettings};

use crate::own::{ENGINE, JOBS, MASTER, MEMORY};
use crate::{Configuration, paths};

/// The milliseconds that a task may go without progress.
pub const TIMEOUT: &str = "mapreduce.task.timeout";
/// Properties that start so are Spark's own.
pub(crate) const OF_SPARK: &str = "spark.";

/// Less than this is a size whose unit was forgotten.
const LEAST_MEMORY: u64 = 1 << 20;

/// That of Hadoop's containers.
const USUAL_TASK_MEMORY: usize = 1 << 30;

/// Spark's default, which is Hadoop's too.
const SPARKS_ATTEMPTS: usize = 4;

/// Reads an engine's settings. It also gets `--memory` and `--jobs`.
type Choose = fn(&Configuration, Option<usize>, Option<NonZeroUsize>) -> Result<EngineChoice>;

const ENGINES: [(&str, Choose); 2] = [
    ("local", |_, memory, jobs| Ok(Resources::new(memory, jobs)?.into())),
    ("spark", |config, memory, jobs| Ok(spark(config, memory, jobs)?.into())),
];

/// Sets the property that `--spark-conf` gives.
pub fn set_for_spark(config: &mut Configuration, setting: &str) -> Result<()> {
    let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
    ensure!(
        name.starts_with(OF_SPARK) && setting.contains('='),
        "--spark-conf needs spark.NAME=VALUE, not `{name}`"
    );
    config.set(name, value);
    Ok(())
}

pub(crate) fn choose(config: &Configuration) -> Result<EngineChoice> {
    let parse_memory = |text: String| {
        let bytes = parse_size::Config::new().with_binary().parse_size(text.trim());
        bytes.ok().filter(|&bytes| bytes >= LEAST_MEMORY).map(|bytes| bytes as usize).with_context(|| {
            format!("--memory ({MEMORY}) must be a size from 1M up, such as 256M or 4G, not `{text}`")
        })
    };
    let jobs = config.get(JOBS)?.map(|text| {
        text.trim().parse::<NonZeroUsize>().ok().with_context(|| {
            format!("--jobs ({JOBS}) must be a whole number from 1 up, not `{text}`")
        })
    });
    let (memory, jobs) = (config.get(MEMORY)?.map(parse_memory).transpose()?, jobs.transpose()?);
    let usual = if config.get(MASTER)?.is_some() { "spark" } else { "local" };
    let name = config.get_or(ENGINE, usual)?.trim().to_ascii_lowercase();
    let (_, choose) = ENGINES.iter().find(|engine| engine.0 == name).with_context(|| {
        let known = ENGINES.map(|engine| engine.0).join(" or ");
        format!("--engine ({ENGINE}) must be {known}, not `{name}`")
    })?;
    choose(config, memory, jobs)
}

fn spark(
    config: &Configuration,
    memory: Option<usize>,
    slots: Option<NonZeroUsize>,
) -> Result<SparkSettings> {
    // One application runs both, so the larger holds.
    let larger = |name: &str| {
        let [map, reduce] =
            ["map", "reduce"].map(|phase| config.count(&format!("mapreduce.{phase}.{name}")));
        Ok::<_, anyhow::Error>(map?.max(reduce?).filter(|&number| number > 0))
    };
    let speculates = config.flag("mapreduce.map.speculative", false)?
        || config.flag("mapreduce.reduce.speculative", false)?;
    let cores = larger("cpu.vcores")?.filter(|&cores| cores > 1).map(|cores| cores.to_string());
    // The tasks hold themselves to a lower limit.
    let attempts = larger("maxattempts")?.filter(|&attempts| attempts > SPARKS_ATTEMPTS);
    let mut all = config.clone();
    for (name, value) in [
        ("spark.app.name", Some(config.get_or("mapreduce.job.name", "howdah")?)),
        (
            "spark.yarn.queue",
            config.get("mapreduce.job.queuename")?.filter(|queue| queue != "default"),
        ),
        ("spark.task.maxFailures", attempts.map(|attempts| attempts.to_string())),
        ("spark.speculation", speculates.then(|| "true".to_owned())),
        ("spark.task.cpus", cores.clone()),
        ("spark.executor.cores", cores),
    ] {
        value.into_iter().for_each(|value| all.set_default(name, value));
    }
    let own = all.names().filter(|name| name.starts_with(OF_SPARK));
    let properties =
        own.map(|name| Ok((name.to_owned(), all.get_or(name, "")?))).collect::<Result<Vec<_>>>()?;
    // A keytab's is only a path, and `spark-submit` itself needs it.
    let (secret_properties, properties) = properties.into_iter().partition(|(name, value)| {
        !name.ends_with(".keytab")
            && (secrets::is_secret(name)
                || all.raw(name) != Some(value)
                || secrets::hide(value) != *value)
    });
    // As on one machine, half is left to the scripts.
    let container = larger("memory.mb")?.map(|mebibytes| mebibytes << 20);
    let memory_with_scripts =
        container.or(memory.map(|memory| 2 * memory)).unwrap_or(USUAL_TASK_MEMORY);
    Ok(SparkSettings {
        master: config.get(MASTER)?,
        properties,
        secret_properties,
        memory: memory.unwrap_or(memory_with_scripts / 2),
        memory_with_scripts,
        threads: all.count("spark.task.cpus")?.unwrap_or(1).max(1),
        slots: slots.map(usize::from),
        user: paths::user_name(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hadoops_names_carry_over_unless_sparks_own_are_set() {
        let mut config = Configuration::default();
        config.define([
            ("mapred.job.name", "tally"),
            ("mapred.job.queue.name", "batch"),
            ("mapreduce.map.memory.mb", "2048"),
            ("mapreduce.reduce.memory.mb", "4096"),
            ("mapreduce.map.cpu.vcores", "2"),
        ]);
        set_for_spark(&mut config, "spark.executor.cores=8").unwrap();
        config.define([("spark.a.password", "x"), ("spark.executorEnv.A", "${env.PATH}")]);
        let settings = spark(&config, None, None).unwrap();
        assert_eq!(settings.secret_properties.len(), 2);
        let properties: Vec<_> =
            settings.properties.iter().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(
            properties,
            [
                "spark.app.name=tally",
                "spark.executor.cores=8",
                "spark.task.cpus=2",
                "spark.yarn.queue=batch"
            ]
        );
        assert_eq!(
            (settings.memory, settings.memory_with_scripts, settings.threads),
            (2 << 30, 4 << 30, 2)
        );
    }
}
