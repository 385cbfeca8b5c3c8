//! Progress, the history and `howdah debug`, for a job on Spark.

use crate::Site;

#[test]
fn a_job_on_spark_is_followed_and_its_bad_record_found() {
    for site in Site::on_both() {
        site.sandbox.write(
            "m.sh",
            "echo reporter:counter:Rows,Seen,7 >&2; echo a word >&2; cat; sleep ${PAUSE:-0}",
        );
        site.sandbox.write("r.py", "import sys\nfor line in sys.stdin:\n    int(line)");
        let job = "seq 5000 | sed s/^4321/bad/ > in; fs -put in $R
            PAUSE=5 TERM=xterm python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' $HOWDAH streaming \\
                -input $R/in -output $R/out -mapper m.sh -reducer 'python3 r.py' --engine spark
            $HOWDAH logs; $HOWDAH show; $HOWDAH debug";
        let said = site.output(job);
        for text in [
            "map    [",
            "Rows/Seen=7",
            "/in <==\na word",
            "attempt 4 has failed",
            "read 5000 records",
            "partition 0: bad\t\n",
            "printf 'bad\\t\\n'",
        ] {
            assert!(said.contains(text), "no {text} in {said}");
        }
        assert_eq!(site.remains(), ["in"]);
    }
}
