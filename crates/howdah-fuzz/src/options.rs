//! What users type.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use howdah_config::{pasted, variables};
use howdah_hadoop::command_line::{Caller, CommandLine};
use howdah_hadoop::keys::{Encoded, KeyFields, KeyOrder, Partitioner};
use howdah_io::writable::Kind;

use crate::Target;

/// Each line is an argument.
pub(crate) const OPTIONS: Target = Target {
    name: "options",
    run: options,
    seeds: || {
        lines(&[
            "-input|a|b|-output=o|-mapper|\"sh -c 'cat'\"|-reducer|NONE|-numReduceTasks|0x2|--memory|1G",
            "-D|a=${b}${env.X:-y}|-Db=${c${d}}|-jobconf|mapred.reduce.tasks=${a}|-D|d=1|-fs|file:///",
            "-cmdenv|A=1 b C=2|--spark-conf|spark.a=b|-io|typedbytes|-lazyOutput|–files|“x”",
        ])
    },
};

/// The lines are the options, the separator, and then keys.
pub(crate) const KEY_SPECS: Target = Target {
    name: "key-specs",
    run: key_specs,
    seeds: || {
        lines(&[
            "-k2,2nr -k1.2,1.3|.|ab.-1.5|.007",
            "-n -r -k 2.1r,3|::|a::é::c|::",
            "-k3|\t|a\tb\tc\td",
        ])
    },
};

fn lines(seeds: &[&str]) -> Vec<Vec<u8>> {
    seeds.iter().map(|seed| seed.replace('|', "\n").into()).collect()
}

fn options(input: &[u8]) {
    let words = input.split(|&byte| byte == b'\n').map(|word| OsString::from_vec(word.into()));
    let (words, text) = (Vec::from_iter(words), String::from_utf8_lossy(input));
    let _ =
        (pasted::hint(&words), variables::parse(text.lines()), CommandLine::parse_generic(&words));
    // No file of this machine is to be read.
    let reads_files = text.replace("spark-conf", "").contains("-conf") || text.contains("confspec");
    if let Some(line) = CommandLine::parse(&words).ok().filter(|_| !reads_files)
        && let Ok(config) = line.properties(Caller::Howdah)
    {
        let _ = (config.expanded(), howdah_config::job::reducers(&config));
    }
}

fn key_specs(input: &[u8]) {
    let mut lines = input.split(|&byte| byte == b'\n');
    let [options, separator] =
        [(); 2].map(|()| String::from_utf8_lossy(lines.next().unwrap_or_default()));
    // An empty property is an unset one.
    let parse = || KeyFields::parse(&options, if separator.is_empty() { "\t" } else { &separator });
    let (Ok(order), Ok(partitioner)) = (parse().map(KeyOrder), parse().map(Partitioner::Fields))
    else {
        return;
    };
    for key in lines {
        let (mut encoded, mut decoded) = (Encoded::default(), Vec::new());
        order.encode(key, key, b"value", &mut encoded);
        let value = KeyOrder::decode(&encoded.sort_key, &encoded.payload, &mut decoded);
        assert_eq!((value.ok(), &decoded[..]), (Some(&b"value"[..]), key));
        assert!(partitioner.partition(Kind::Text, key, &encoded.sort_key, 7) < 7);
    }
}
