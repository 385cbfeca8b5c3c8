//! Random jobs against a map, a stable sort and a reduce in memory. Each job runs without spilling,
//! with spilling, and with several merge passes, and must give the same bytes each time.

use std::cmp::Ordering;

use fastrand::Rng;

use crate::inputs::gzip;
use crate::sandbox::{Run, Sandbox};

type Pair = (Vec<u8>, Vec<u8>);

/// Prints each line, and then for some its last two thirds, so that the mapper's pairs are not the
/// input's.
const MAPPER: &str = "{ print; if (length($0) % 3 == 0) print substr($0, 1 + length($0) / 3) }";

#[derive(Debug)]
struct Job {
    separator: &'static str,
    key_fields: usize,
    /// The comparator's fields, each with whether it is reversed. Field 2 is a number.
    order: Vec<(usize, bool)>,
    partition_by_first_field: bool,
    reducers: usize,
    has_mapper_script: bool,
    has_combiner: bool,
    has_reducer: bool,
    split_bytes: usize,
}

impl Job {
    fn random(random: &mut Rng) -> Self {
        let order = [
            vec![],
            vec![],
            vec![(1, false), (2, true)],
            vec![(2, false)],
            vec![(1, true), (3, false)],
        ];
        let order = random.choice(order).unwrap();
        Self {
            separator: random.choice(["\t", "\t", ","]).unwrap(),
            key_fields: if order.is_empty() { random.usize(1..=3) } else { 3 },
            // Cut lines would put words where the comparator expects numbers.
            has_mapper_script: order.is_empty() && random.bool(),
            order,
            partition_by_first_field: random.bool(),
            reducers: random.choice([1, 1, 2, 3]).unwrap(),
            has_combiner: random.u8(..3) == 0,
            has_reducer: random.u8(..4) > 0,
            split_bytes: random.choice([200_000, 700_000, 32 << 20]).unwrap(),
        }
    }

    fn arguments(&self) -> String {
        let Self { separator, key_fields, reducers, split_bytes, .. } = self;
        let mut words = vec![format!(
            "-input in -numReduceTasks {reducers} -D fs.local.block.size={split_bytes}"
        )];
        for phase in ["map", "reduce"] {
            words.push(format!("-D 'stream.{phase}.output.field.separator={separator}'"));
            words.push(format!("-D stream.num.{phase}.output.key.fields={key_fields}"));
        }
        words.push(format!("-D 'stream.reduce.input.field.separator={separator}'"));
        words.push(format!("-D 'mapreduce.map.output.key.field.separator={separator}'"));
        let specs = self.order.iter().map(|&(field, reverse)| {
            format!(
                "-k{field},{field}{}{} ",
                if field == 2 { "n" } else { "" },
                if reverse { "r" } else { "" }
            )
        });
        let comparator = format!(
            "-D mapred.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator \
             -D 'mapred.text.key.comparator.options={}'",
            specs.collect::<String>()
        );
        let partitioner = "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner \
            -D mapred.text.key.partitioner.options=-k1,1";
        let options = [
            (!self.order.is_empty(), comparator.as_str()),
            (self.partition_by_first_field, partitioner),
            (self.has_mapper_script, "-mapper 'awk -f mapper.awk' -cmdenv LC_ALL=C"),
            (!self.has_mapper_script, "-mapper cat"),
            (self.has_combiner, "-combiner cat"),
            (self.has_reducer, "-reducer cat"),
        ];
        words.extend(options.iter().filter(|option| option.0).map(|option| option.1.to_owned()));
        words.join(" ")
    }

    fn fields<'a>(&self, text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let separator = self.separator.as_bytes()[0];
        text.split(move |&byte| byte == separator)
    }

    fn split(&self, line: &[u8]) -> Pair {
        let fields: Vec<_> = self.fields(line).collect();
        let (key, value) = fields.split_at(self.key_fields.min(fields.len()));
        (key.join(self.separator.as_bytes()), value.join(self.separator.as_bytes()))
    }

    fn map(&self, line: &[u8]) -> Vec<Pair> {
        let again = (self.has_mapper_script && line.len().is_multiple_of(3))
            .then(|| &line[line.len() / 3..]);
        [line].into_iter().chain(again).map(|line| self.split(line)).collect()
    }

    fn partition(&self, key: &[u8]) -> usize {
        let first_field = String::from_utf8_lossy(self.fields(key).next().unwrap());
        let (seed, bytes) =
            if self.partition_by_first_field { (0, first_field.as_bytes()) } else { (1, key) };
        let hash = bytes
            .iter()
            .fold(seed, |hash: i32, &byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()));
        (hash & i32::MAX) as usize % self.reducers
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let by_field = self.order.iter().map(|&(field, reverse)| {
            let [a, b] = [a, b].map(|key| self.fields(key).nth(field - 1).unwrap());
            let number = |text| str::from_utf8(text).unwrap().parse::<f64>().unwrap();
            let order =
                if field == 2 { number(a).partial_cmp(&number(b)).unwrap() } else { a.cmp(b) };
            if reverse { order.reverse() } else { order }
        });
        by_field.reduce(Ordering::then).unwrap_or_else(|| a.cmp(b))
    }

    /// The sorted pairs of each partition.
    fn shuffle(&self, lines: &[Vec<u8>]) -> Vec<Vec<Pair>> {
        let mut partitions = vec![Vec::new(); self.reducers];
        for pair in lines.iter().flat_map(|line| self.map(line)) {
            partitions[self.partition(&pair.0)].push(pair);
        }
        partitions.iter_mut().for_each(|pairs| pairs.sort_by(|a, b| self.compare(&a.0, &b.0)));
        partitions
    }

    fn part(&self, pairs: &[Pair]) -> Vec<u8> {
        let mut part = Vec::new();
        for (key, value) in pairs {
            let mut pair = (key.clone(), value.clone());
            if self.has_reducer {
                pair = self.split(&[&pair.0, self.separator.as_bytes(), &pair.1].concat());
            }
            part.extend([&pair.0[..], b"\t", &pair.1, b"\n"].concat());
        }
        part
    }
}

/// Lines of a word, a number, a tag and a value that tells them apart.
fn random_lines(job: &Job, random: &mut Rng) -> Vec<Vec<u8>> {
    let head =
        random.choice(["w", "https://www.example.com/a/long/shared/head/"]).unwrap().as_bytes();
    let longest_word = random.choice([1, 3, 12]).unwrap();
    let line = |index: usize| {
        let word: Vec<u8> = (0..random.usize(..=longest_word))
            .map(|_| b"\x01ab \xc3\xa9\xff"[random.usize(..7)])
            .collect();
        let number = format!("{:01$}", f64::from(random.i32(-40..40)) / 4.0, random.usize(..6));
        let value = format!(
            "{index}{}",
            ".".repeat(if random.u16(..3000) == 0 { 20_000 } else { random.usize(..120) })
        );
        let fields = [
            &[head, &word].concat(),
            number.as_bytes(),
            &[b'p' + random.u8(..3)],
            value.as_bytes(),
        ];
        // A combiner would give a short key one more field, so only other jobs get short lines.
        let may_be_short = job.order.is_empty() && !job.has_combiner && random.u8(..20) == 0;
        fields[..if may_be_short { random.usize(..4) } else { 4 }].join(job.separator.as_bytes())
    };
    (0..25_000).map(line).collect()
}

fn write_input(sandbox: &Sandbox, lines: &[Vec<u8>], random: &mut Rng) {
    for (index, lines) in lines.chunks(random.usize(4000..=lines.len())).enumerate() {
        let end = random.choice(["\n", "\n", "\r\n", "\r"]).unwrap().as_bytes();
        let text: Vec<u8> = lines.iter().flat_map(|line| [line, end].concat()).collect();
        match random.u8(..4) {
            0 => sandbox.write(format!("in/{index}.gz"), gzip(&text)),
            _ => sandbox.write(format!("in/{index}.txt"), text),
        }
    }
}

fn check(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let mut job = Job::random(random);
    // Likewise for the short keys of cut lines.
    job.has_combiner &= !job.has_mapper_script;
    let lines = random_lines(&job, random);
    let sandbox = Sandbox::with(&[("mapper.awk", MAPPER)]);
    write_input(&sandbox, &lines, random);
    let partitions = job.shuffle(&lines);

    let run = |resources: &str| -> (i64, i64) {
        let run: Run = sandbox
            .run(&format!("{} -output out --overwrite {resources}", job.arguments()))
            .succeeded();
        for (number, pairs) in partitions.iter().enumerate() {
            let part = std::fs::read(sandbox.path(format!("out/part-{number:05}"))).unwrap();
            assert!(part == job.part(pairs), "seed {seed}, {resources}, part {number}: {job:?}");
        }
        let pairs = partitions.iter().map(Vec::len).sum();
        let groups = partitions.iter().map(|pairs| pairs.chunk_by(|a, b| a.0 == b.0).count()).sum();
        for (name, expected) in [
            ("Map input records", lines.len()),
            ("Map output records", pairs),
            ("Combine input records", if job.has_combiner { pairs } else { 0 }),
            ("Reduce input records", pairs),
            ("Reduce input groups", groups),
            ("Reduce output records", pairs),
        ] {
            assert_eq!(run.framework(name), expected as i64, "seed {seed}, {resources}, {name}");
        }
        let own = |name| run.counter("Howdah", name).unwrap();
        (own("Spills of a full buffer"), own("Extra merge passes"))
    };
    assert_eq!(run("--memory 1G --jobs 4"), (0, 0), "seed {seed}");
    let (spills, _) = run("--memory 2M --jobs 2");
    assert!(spills > 0, "seed {seed}");
    let (_, passes) = run("--memory 1M --jobs 1");
    assert!(passes >= 2, "seed {seed}");
}

#[test]
fn random_jobs_equal_the_model() {
    let seeds = std::env::var("HOWDAH_TEST_SEEDS").map_or(24, |count| count.parse().unwrap());
    (0..seeds).for_each(check);
}
