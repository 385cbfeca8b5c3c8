//! Streaming jobs in which the engine or the scripts take the time.

use super::{Case, Contender, Order, SMALL_PEAK, Target};
use crate::inputs::Input;

pub(super) fn all(cores: usize, hadoop_everywhere: bool) -> Vec<Case> {
    let case = |name, input, arguments: &str, mut peers: Vec<Contender>| {
        peers.extend(hadoop_everywhere.then(|| Contender::hadoop(arguments, None)));
        Case::streaming(name, input, arguments, peers)
    };
    let sort =
        |memory: &str, keys: &str| format!("LC_ALL=C sort --parallel={cores} -S {memory} {keys}");
    let sort_peer = |memory, keys: &str, ratio| {
        let name = format!("`sort -S {memory} {keys}`").replace(" `", "`").replace(r"-t$'\t' ", "");
        vec![Contender::pipeline(
            &name,
            &format!(r#"{} "$IN""#, sort(memory, keys)),
            Some(Target::Faster(ratio)),
        )]
    };
    let cats = "-mapper cat -reducer cat";
    let by_count = format!(
        "-D stream.num.map.output.key.fields=2 -D 'mapreduce.partition.keycomparator.options=-k2,2nr -k1,1' \
         -D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator {cats}"
    );

    let wordcount = |name, mapper: &str, reducer: &str| {
        let sort = sort("4G", "");
        let scripts_alone = Contender {
            name: "scripts alone".to_owned(),
            needs: &[],
            steps: vec![
                (format!(r#"{mapper} < "$IN" > /dev/null"#), 1.0 / cores as f64),
                (format!(r#"mkdir "$OUT" && {mapper} < "$IN" | {sort} > "$OUT/sorted""#), 0.0),
                (format!(r#"{reducer} < "$OUT/sorted" > "$OUT/part-00000""#), 1.0),
            ],
            order: Order::Same,
            unpack: None,
            target: Some(Target::Within(15.0)),
        };
        let parallel =
            format!(r#"parallel --pipepart -a "$IN" --block -1 {mapper} | {sort} | {reducer}"#);
        let parallel = Contender {
            needs: &["parallel"],
            ..Contender::pipeline("`parallel`, `sort`", &parallel, None)
        };
        case(
            name,
            Input::Words,
            &format!("-mapper {mapper} -reducer {reducer}"),
            vec![scripts_alone, parallel],
        )
    };
    let xargs = format!(r#"find "$IN" -type f | xargs -P{cores} -n1 cat | {}"#, sort("4G", ""));
    let xargs = Contender::pipeline("`xargs cat`, `sort`", &xargs, Some(Target::Faster(1.0)));
    let hadoop = Contender::hadoop(cats, Some(Target::Faster(50.0)));
    let mut little_memory = Case::streaming(
        "little-memory",
        Input::RandomKeys,
        &format!("{cats} --memory 256M"),
        sort_peer("256M", "", 2.0),
    );
    little_memory.contenders[0].target = Some(SMALL_PEAK);

    vec![
        case("random-keys", Input::RandomKeys, cats, sort_peer("4G", "", 3.0)),
        case("urls", Input::Urls, cats, sort_peer("4G", r"-s -t$'\t' -k1,1", 3.0)),
        case(
            "urls-by-count",
            Input::Urls,
            &by_count,
            sort_peer("4G", r"-t$'\t' -k2,2nr -k1,1", 4.0),
        ),
        wordcount("wordcount", "./plain_mapper.py", "./plain_reducer.py"),
        wordcount("wordcount-tuned", "./mapper.py", "./reducer.py"),
        Case { repeats: 3, ..case("small-files", Input::SmallFiles, cats, vec![xargs]) },
        Case { repeats: 5, ..Case::streaming("two-lines", Input::TwoLines, cats, vec![hadoop]) },
        little_memory,
    ]
}
