//! Holds seeded random jobs to a model in memory, whatever the splits, memory and cores.

use std::collections::BTreeMap;

use fastrand::Rng;
use howdah::prelude::*;

use crate::place::{Paths, Place};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Kind {
    Fold,
    Reducer,
    StatefulReducer,
    Combiner,
    SortedValues,
    Pairs,
    TwoShuffles,
}

const KINDS: [Kind; 7] = [
    Kind::Fold,
    Kind::Reducer,
    Kind::StatefulReducer,
    Kind::Combiner,
    Kind::SortedValues,
    Kind::Pairs,
    Kind::TwoShuffles,
];

#[derive(Serialize, Deserialize)]
pub(crate) struct Random {
    paths: Paths,
    kind: Kind,
    is_total_order: bool,
}

type Key = (Descending<i16>, String);

/// A hash of a sequence, and the factor that makes room for it. Joining two is associative, but
/// shows any value that is lost, doubled or out of order.
type Digest = (u64, u64);

fn digest(number: u32) -> Digest {
    (number.into(), 1_000_003)
}

fn join(early: Digest, late: Digest) -> Digest {
    (early.0.wrapping_mul(late.1).wrapping_add(late.0), early.1.wrapping_mul(late.1))
}

fn join_all(key: &Key, values: Values<Digest>, out: &mut Emitter<Key, Digest>) -> Result<()> {
    out.emit(key, values.reduce(join).context("a group is empty")?);
    Ok(())
}

impl Job for Random {
    fn define(&self, flow: &Flow) -> Result<()> {
        let pairs = flow.lines(&self.paths.input).map(|line, out| {
            let [rank, name, number] = line.first_words().context("a short line")?;
            out.emit((Descending(rank.parse::<i16>()?), name.to_str()?), digest(number.parse()?));
            Ok(())
        });
        let pairs = match self.kind {
            Kind::TwoShuffles => pairs.group().reducers(2).pairs(),
            _ => pairs,
        };
        let groups = if self.is_total_order { pairs.group().total_order() } else { pairs.group() };
        let result = match self.kind {
            Kind::Fold | Kind::TwoShuffles => {
                groups.fold_by(|early, late| *early = join(*early, late))
            }
            Kind::Reducer => groups.reduce(join_all),
            Kind::StatefulReducer => groups.reduce_with(|| join_all),
            Kind::Combiner => groups.combine(join_all).reduce(join_all),
            Kind::SortedValues => groups.sort_values().reduce(join_all),
            Kind::Pairs => groups.pairs(),
        };
        result.write(&self.paths.output)
    }
}

fn model(kind: Kind, records: &[(Key, u32)]) -> (String, usize) {
    let mut groups = BTreeMap::<_, Vec<Digest>>::new();
    records.iter().for_each(|(key, number)| groups.entry(key).or_default().push(digest(*number)));
    let mut text = String::new();
    for ((Descending(rank), name), values) in &mut groups {
        if kind == Kind::SortedValues {
            values.sort();
        }
        if kind != Kind::Pairs {
            *values = values.iter().copied().reduce(join).into_iter().collect();
        }
        text.extend(
            values.iter().map(|(hash, factor)| format!("{rank}\t{name}\t{hash}\t{factor}\n")),
        );
    }
    (text, groups.len())
}

#[test]
fn random_jobs_give_the_bytes_and_counters_of_the_model() {
    let seeds = std::env::var("HOWDAH_TEST_SEEDS").map_or(21, |count| count.parse().unwrap());
    let mut most_passes = 0;
    for seed in 0..seeds {
        let random = &mut Rng::with_seed(seed);
        let kind = KINDS[seed as usize % KINDS.len()];
        let count = [120_000, 120_000, random.usize(..40)][seed as usize / KINDS.len() % 3];
        let variety: f64 = random.choice([2.0, 3000.0, 1e12]).unwrap();
        let mut record = || {
            let id = variety.powf(random.f64()) as u64;
            let name = format!("{}\u{1}{id}", "n".repeat(id as usize % 23));
            ((Descending((id % 600) as i16 - 300), name), random.u32(..))
        };
        let records: Vec<(Key, u32)> = (0..count).map(|_| record()).collect();
        let lines =
            records.iter().map(|((rank, name), number)| format!("{} {name} {number}\n", rank.0));
        let place = Place::with(lines.collect::<String>());
        let job = Random { paths: place.paths(), kind, is_total_order: random.bool() };
        let reducers = random.choice([1, 1, 3]).unwrap();
        let split = random.choice([count * 5 + 9, 1 << 30]).unwrap();

        let (expected, groups) = model(kind, &records);
        let mut first_parts = None;
        for machine in ["howdah.jobs=4", "howdah.memory=1M", "howdah.memory=40M"] {
            let settings =
                format!("mapred.reduce.tasks={reducers} fs.local.block.size={split} {machine}");
            let counters = place.session(&settings).run(&job).unwrap();
            let (parts, case) = (place.parts("out"), format!("seed {seed}, {kind:?}, {settings}"));
            assert_eq!(parts.len(), reducers, "{case}");
            if job.is_total_order || reducers == 1 {
                assert!(parts.concat() == expected, "{case}");
            } else {
                // Each part is the whole, less the keys of the others.
                for part in &parts {
                    let mut rest = expected.lines();
                    assert!(part.lines().all(|line| rest.any(|other| other == line)), "{case}");
                }
                assert_eq!(parts.concat().len(), expected.len(), "{case}");
            }
            assert!(*first_parts.get_or_insert(parts.clone()) == parts, "{case}");

            let framework = |name| counters.get("Map-Reduce Framework", name) as usize;
            let passes = if kind == Kind::TwoShuffles { 2 } else { 1 };
            assert_eq!(
                [framework("Map input records"), framework("Map output records")],
                [count; 2]
            );
            assert_eq!(framework("Reduce input groups"), passes * groups, "{case}");
            assert_eq!(
                framework("Reduce output records"),
                (passes - 1) * count + expected.lines().count()
            );
            most_passes = most_passes.max(counters.get("Howdah", "Extra merge passes"));
        }
    }
    assert!(most_passes > 0);
}
