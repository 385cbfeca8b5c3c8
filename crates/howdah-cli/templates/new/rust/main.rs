use howdah::prelude::*;

/// Counts words
#[derive(Parser, Serialize, Deserialize)]
struct WordCount {
    /// A file, a directory or a glob
    input: Input,
    /// The directory for `word<TAB>count`
    output: Output,
    /// Leave out shorter words
    #[arg(long, default_value_t = 1)]
    least: usize,
}

impl Job for WordCount {
    fn define(&self, flow: &Flow) -> Result<()> {
        flow.lines(&self.input)
            .map(|line, out| {
                for word in line.words().filter(|word| word.len() >= self.least) {
                    out.emit(word, 1_u64);
                }
                Ok(())
            })
            .fold(Sum)
            .write(&self.output)
    }
}

howdah::main!(WordCount);

#[test]
fn counts_the_sample() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let output = scratch.path().join("counts");
    let job = WordCount { input: "sample".into(), output: output.clone().into(), least: 5 };
    Session::new()?.run(&job)?;
    let counts = std::fs::read_to_string(output.join("part-00000"))?;
    assert_eq!(counts, "elephant\t1\nriver\t2\nwalks\t1\n");
    Ok(())
}
