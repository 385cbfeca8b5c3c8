//! Where the time went, and advice. The scripts sleep, so that the machine's speed does not count.

use crate::sandbox::Sandbox;

fn summary(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    let run = sandbox.run(&format!("{arguments} -output out --overwrite --jobs 2")).succeeded();
    run.stderr.lines().skip_while(|line| !line.starts_with("Time: ")).map(str::to_owned).collect()
}

fn with_keys(key: impl Fn(u32) -> u32) -> Sandbox {
    let lines: String = (0..120_000).map(|number| format!("k{}\t1\n", key(number))).collect();
    Sandbox::with(&[("in", &lines), ("slow.sh", "$@; sleep 2")])
}

#[test]
fn the_time_goes_to_the_script_that_takes_it() {
    let sandbox = Sandbox::with(&[("in", "a\n"), ("slow.sh", "cat; sleep 1")]);
    for (arguments, name) in [
        ("-mapper slow.sh -reducer cat", "mapper script "),
        ("-mapper cat -reducer slow.sh", "reducer script "),
    ] {
        let lines = summary(&sandbox, &format!("-input in {arguments}"));
        let seconds: f64 = lines[0].split(name).nth(1).unwrap()[..4].parse().unwrap();
        assert!(lines.len() == 1 && lines[0].contains(" engine ") && seconds > 0.8, "{lines:?}");
    }
}

#[test]
fn advice_is_given_only_where_it_would_help() {
    let (distinct, repeated, hot) =
        (with_keys(|n| n), with_keys(|n| n / 40), with_keys(|n| if n % 5 < 3 { 0 } else { n }));
    distinct.finish(&mut distinct.shell("gzip -k in")).succeeded();
    for (sandbox, arguments, advice) in [
        (
            &distinct,
            "-input in -reducer 'slow.sh cat'",
            &["% of the time; try `-numReduceTasks 2`"][..],
        ),
        (&distinct, "-input in -reducer 'slow.sh cat' -numReduceTasks 2", &[]),
        (
            &hot,
            "-input in -reducer 'slow.sh cat' -numReduceTasks 2",
            &["one key holds 60% of the records, `k0`"],
        ),
        (
            &repeated,
            "-input in -reducer 'slow.sh uniq -c' -numReduceTasks 2",
            &["keys repeat 40 times; a combiner would help"],
        ),
        (&repeated, "-input in -reducer 'slow.sh cat' -numReduceTasks 2", &[]),
        (&distinct, "-input in.gz -mapper 'slow.sh cat'", &["this gzip file cannot be split"]),
        (&distinct, "-input in.gz in.gz -mapper 'slow.sh cat'", &[]),
    ] {
        let lines = summary(sandbox, &format!("{arguments} -mapper cat"));
        assert!(
            lines.len() == 1 + advice.len()
                && lines[1..].iter().zip(advice).all(|(line, text)| line.contains(text)),
            "{arguments}: {lines:?}"
        );
    }
}
