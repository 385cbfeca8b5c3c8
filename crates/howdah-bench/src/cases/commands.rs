//! The commands beside `streaming`, and mrjob on top of the shim.

use super::contenders::*;
use super::real::TREE;
use crate::case::{Agreement, CORES, Case, Contender, Role, Target};
use crate::inputs::{GB, Input, KB, MB, Shape};

const WORDS: Input = Input::File(Shape::Words, 100.0 * MB);

pub(super) fn all() -> Vec<Case> {
    let large = Input::File(Shape::RandomKeys, GB);
    let sizes = r#"| mawk '/^-/ {files++; bytes += $5} END {printf "%d %.0f\n", files, bytes}'"#;
    let put = r#"mkdir "$OUT" && TOOL "$IN" "$OUT/part-00000""#;
    let put_tree = r#"mkdir "$OUT" && TOOL "$IN/" "$OUT/tree""#;
    let print = |command: &str| format!(r#"mkdir "$OUT" && {command} > "$OUT/part-00000""#);
    let mut tree = shell("fs-put-tree", "Copy the Linux tree", TREE, put_tree, ["-put", "cp -r"]);
    for own in &mut tree.contenders {
        own.unpack = Some(r#"cd "$OUT" && find tree -type f -exec cksum {} + > part-00000"#.into());
        own.agreement = Agreement::AnyOrder;
    }
    let list = print(&format!(r#"TOOL "$IN/" {sizes}"#));
    let mut list = shell("fs-ls", "List the Linux tree", TREE, &list, ["-ls -R", "ls -lR"]);
    // Without its native library Hadoop starts a process for each file, and takes minutes.
    for case in [&mut tree, &mut list] {
        case.contenders.retain(|own| own.role != Role::Peer);
    }
    vec![
        shell("fs-put", "Copy 1 GB", large, put, ["-put", "cp"]),
        tree,
        shell("fs-cat", "Print 1 GB", large, &print(r#"TOOL "$IN" | cksum"#), ["-cat", "cat"]),
        list,
        check(),
        resume(),
        mrjob("mrjob", "Its word count of 10 MB", 10.0 * MB, Some(Target::Faster(1.0))),
        mrjob("mrjob-1-kB", "The same of 1 kB", KB, None),
    ]
}

/// `command` with each shell's `action`, and with the system's own `tool`, in the place of `TOOL`.
fn shell(name: &str, job: &str, input: Input, command: &str, [action, tool]: [&str; 2]) -> Case {
    let with = |role, name, tool: &str| Contender::new(role, name, &command.replace("TOOL", tool));
    let hadoop = format!("{HADOOP_JAVA} org.apache.hadoop.fs.FsShell {action}");
    let contenders = [
        with(Role::Howdah, "`fs`", &format!(r#""$HOWDAH" fs {action}"#)),
        with(Role::Bare, tool, tool).aiming(NEARLY),
        with(Role::Peer, "Hadoop", &hadoop).needing("peers/hadoop/installed"),
    ];
    Case::new(name, job, input, contenders)
}

fn check() -> Case {
    let scripts = "-mapper plain_mapper.py -reducer plain_reducer.py";
    let check = format!(r#""$HOWDAH" check -input "$IN" {scripts}"#);
    let job = Contender { name: "the job".to_owned(), role: Role::Bare, ..streaming(scripts) };
    let contenders = [Contender::new(Role::Howdah, "`check`", &check), job];
    Case::new(
        "check",
        "Check wordcount",
        WORDS,
        contenders.map(|own| own.agreeing(Agreement::None)),
    )
}

fn resume() -> Case {
    let fail = r#"printf '#!/bin/sh\nexit 1\n' > mended.py && chmod +x mended.py &&
        ! "$HOWDAH" streaming -input "$IN" -output "$OUT" -mapper mapper.py -reducer mended.py &&
        cp reducer.py mended.py"#;
    let howdah =
        Contender::in_steps(Role::Howdah, "`resume`", &[(fail, 0.0), (r#""$HOWDAH" resume"#, 1.0)]);
    let reducer = Contender::printing(Role::Bare, "reducer", r#"./reducer.py < "$IN.sorted""#);
    let sorted = format!(r#"./mapper.py < "$IN" | {} > draft"#, sort(""));
    Case::new(
        "resume",
        "wordcount-tuned, its reducer mended",
        WORDS,
        [howdah, reducer.aiming(NEARLY)],
    )
    .needing_file(r#""$IN.sorted""#, &sorted)
}

/// mrjob's own word count from start to end, with its uploads and its printing of the result.
fn mrjob(name: &str, job: &str, bytes: f64, target: Option<Target>) -> Case {
    let runner = |role, name, runner: &str| {
        let job = format!(
            r#"HADOOP_HOME=$PWD/shim PATH=$PWD/peers/clients/bin:$PATH \
               python -m mrjob.examples.mr_word_freq_count --no-conf --quiet -r {runner} "$IN""#
        );
        Contender::printing(role, name, &job)
            .needing("peers/clients/installed")
            .agreeing(Agreement::AnyOrder)
    };
    let local = format!("local --num-cores {}", *CORES);
    let contenders = [
        runner(Role::Howdah, "shim", "hadoop"),
        runner(Role::Peer, "`-r local`", &local).aiming(target),
        runner(Role::Peer, "`-r inline`", "inline").aiming(target),
    ];
    Case::new(name, job, Input::File(Shape::Words, bytes), contenders).prepared_by(INSTALL_SHIM)
}
