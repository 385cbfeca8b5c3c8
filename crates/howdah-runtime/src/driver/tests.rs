//! The driver of a job far larger than any test could run, on an engine that only pretends.

use std::sync::{Arc, Mutex};

use howdah_io::input::{Cutting, FileInput, InputFormat, SplitSizing};
use howdah_io::listing::InputFile;
use howdah_io::output::OutputFormat;
use howdah_io::text::Delimiter;

use super::*;
use crate::attempt::{Pass, Report};
use crate::engine::{Observer, Work};
use crate::{
    Combining, Destination, Folder, Parts, Secrets, Shuffle, Sink, Source, SparkSettings, Stage,
};

const REDUCERS: u32 = 2000;

impl Code for () {
    const KIND: &str = "none";

    fn describe(&self, _: &mut Recipe, _: &[SideFile]) -> Result<()> {
        Ok(())
    }

    fn take_secrets(&mut self) -> Secrets {
        Vec::new()
    }

    fn restore(&mut self, _: Secrets) {}
}

/// It sizes tasks as the real one does, and notes the tasks and the reads of each pass.
struct Pretence(Box<dyn Engine>, Arc<Mutex<Vec<[usize; 2]>>>);

impl Engine for Pretence {
    fn slots(&self) -> usize {
        self.0.slots()
    }

    fn heaviest_task(&self, weight: u64) -> u64 {
        self.0.heaviest_task(weight)
    }

    fn equip(&self, pass: &mut Pass) {
        self.0.equip(pass);
    }

    fn run(&mut self, Work { pass, .. }: Work<'_>, observer: &mut dyn Observer) -> Result<()> {
        let reads = pass.tasks.iter().map(|task| task.run_files.len()).sum();
        self.1.lock().unwrap().push([pass.tasks.len(), reads]);
        for (index, task) in pass.tasks.iter().enumerate() {
            let partition_weights = vec![task.weight / u64::from(REDUCERS); REDUCERS as usize];
            let run_file = Some(pass.directory.runs().child(index.to_string()));
            let units = task.units.clone();
            observer
                .accept(index, Report { units, run_file, partition_weights, ..Report::default() });
        }
        Ok(())
    }
}

#[test]
fn ten_terabytes_on_a_hundred_nodes_get_a_merge_pass() {
    let directory = tempfile::tempdir().unwrap();
    let scratch = Location::new(directory.path()).unwrap();
    let settings = SparkSettings {
        master: None,
        properties: Vec::new(),
        secret_properties: Vec::new(),
        memory: 1 << 30,
        memory_with_scripts: 2 << 30,
        threads: 1,
        slots: Some(1600),
        user: String::new(),
    };
    // It is all one hole.
    let sparse = scratch.child("warehouse-logs-2027-part-000000");
    std::fs::File::create(&sparse).unwrap().set_len(100_000_000).unwrap();
    let file = InputFile { block_size: Some(128 << 20), ..InputFile::at(sparse).unwrap() };
    let files = std::iter::repeat_n(file, 100_000);
    let sizing = SplitSizing {
        sample_pieces: None,
        wanted: 1,
        min_size: 0,
        block_size: 1,
        max_size: u64::MAX,
    };
    let input = FileInput::new(
        files.collect(),
        InputFormat::Text(Delimiter::LineEnd),
        Cutting::BySize,
        sizing,
    );
    let shuffle =
        Shuffle { partitions: REDUCERS, combining: Combining::None, is_total_order: false };
    let parts = Parts {
        folder: Folder::default(),
        first_number: 0,
        is_lazy: false,
        format: OutputFormat::Null,
    };
    let stages = vec![
        Stage { source: Source::Files(input.unwrap()), sink: Sink::Shuffle(shuffle) },
        Stage { source: Source::Shuffle { stages: vec![0] }, sink: Sink::Parts(parts) },
    ];
    let mut plan = Plan {
        id: String::new(),
        program: (),
        uses_input_order: false,
        stages,
        destinations: vec![Destination::scratch(scratch.child("out"))],
    };

    let setup = Setup {
        engine: settings.into(),
        scratch,
        shared: None,
        side_files: Vec::new(),
        card: None,
        tolerance: Default::default(),
        keeping: None,
        rehearsal: None,
        own_outputs: Vec::new(),
    };
    let (mut driver, passes) = (Driver::new(setup).unwrap(), Arc::default());
    driver.engine = Box::new(Pretence(driver.engine, Arc::clone(&passes)));
    driver.run(&mut plan, &mut Tally::default(), |_| Ok(())).unwrap();
    assert_eq!(*passes.lock().unwrap(), [[9916, 0], [4118, 287_564], [2000, 284_000]]);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    assert!(peak.parse::<u64>().unwrap() < 1 << 20, "{peak} kB");
}
