//! The page, as a real browser shows it.

use crate::sandbox::Sandbox;

/// The document that headless Chromium makes of the latest job's report.
fn browse(sandbox: &Sandbox) -> String {
    sandbox.howdah("report -o page.html").succeeded();
    let browser = "chromium --headless --no-sandbox --disable-gpu --user-data-dir=../browser \
        --disable-background-networking --disable-component-update --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom page.html";
    sandbox.leave(sandbox.shell(browser).env_remove("TMPDIR")).succeeded().stdout
}

#[test]
#[ignore = "needs Chromium, which .ci/run installs"]
fn markup_in_a_key_a_counter_a_file_name_or_stderr_stays_text() {
    let mapper = r#"cat; echo 'reporter:counter:<i>group,<script>alert(1)</script>,1' >&2
        case $mapreduce_task_attempt_id in *_0) echo '</pre><iframe src=a>' >&2; kill -9 $$;; esac"#;
    let sandbox = Sandbox::with(&[
        ("in/<img src=a onerror=alert(1)>", "</code><b>key\t1\n"),
        ("m.sh", mapper),
    ]);
    sandbox
        .run("-input in -output out -mapper m.sh -D 'mapreduce.job.name=</title><u>' -D '<s>=<s>'")
        .succeeded();
    let page = browse(&sandbox);
    for tag in ["i", "script", "iframe src=a", "img src=a onerror=alert(1)", "b", "u", "s"] {
        let name = tag.split(' ').next().unwrap();
        let is_element =
            [format!("<{name}>"), format!("<{name} ")].iter().any(|start| page.contains(start));
        assert!(page.contains(&format!("&lt;{tag}&gt;")) && !is_element, "{tag}: {page}");
    }
    for part in [
        "Timeline",
        "From stage to stage",
        "Partitions of stage 2",
        "Counters",
        "Settings",
        "<rect class=\"failed\"",
    ] {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("href=") && !page.contains("url("));
}

#[test]
#[ignore = "needs Chromium, which .ci/run installs"]
fn ten_thousand_tasks_make_a_small_page() {
    let sandbox = Sandbox::with(&[(
        "in",
        &(0..9000).map(|number| format!("{number:05}\n")).collect::<String>(),
    )]);
    sandbox.run("-input in -output out -D fs.local.block.size=6 -numReduceTasks 1000").succeeded();
    let page = browse(&sandbox);
    assert!(page.contains("10,000 tasks") && page.len() < 200_000, "{}", page.len());
    assert!((20..1200).contains(&page.matches("<rect").count()));
}
