//! The `spark-submit` process, and the launcher inside it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail};
use fs_err::File;
use howdah_io::{Location, secrets};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use serde_json::json;

use super::{SparkSettings, node};
use crate::engine::PATIENCE;
use crate::{parcel, task};

/// Neither JVM does any of the work, so both are set to start quickly.
const JVM_OPTIONS: &str = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

/// What holds unless the user's `spark-defaults.conf` says otherwise.
const DEFAULTS: [(&str, &str); 5] = [
    ("spark.executor.memory", "512m"),
    ("spark.executor.defaultJavaOptions", JVM_OPTIONS),
    ("spark.ui.showConsoleProgress", "false"),
    // The shuffle is not on the executors, so an idle one may go.
    ("spark.dynamicAllocation.shuffleTracking.enabled", "true"),
    ("spark.hadoop.yarn.resourcemanager.connect.max-wait.ms", "30000"),
];

/// How long the application gets to end by itself.
const LAST_WORDS: Duration = Duration::from_secs(20);
const LOG_LINES: usize = 15;
const ROUTINE: [&str; 5] =
    [" INFO ", "incubator modules", "log4j profile", "NativeCodeLoader", "Traceback"];

/// What the launcher says.
#[derive(Deserialize)]
pub(super) enum Reply {
    /// The application's id.
    Started(String),
    /// So many tasks have succeeded.
    Done(usize),
    /// What all tasks have printed, and how many cores the application has now.
    Printed(String, usize),
    Failed(String),
}

/// Dropping it ends the application, and waits for that.
pub(super) struct Application {
    child: Child,
    orders: Option<File>,
    replies: Receiver<String>,
    log: Location,
}

impl Application {
    /// Submits it. Its files go into the new `directory`.
    pub(super) fn submit(
        settings: &SparkSettings,
        kind: &str,
        directory: &Location,
    ) -> Result<Self> {
        fs_err::create_dir(&**directory)?;
        let own = env::current_exe().context("cannot find this program's own file")?;
        let binary = format!("howdah-{}", parcel::hash_of(&mut File::open(&own)?)?);
        fs_err::copy(own, directory.join(&binary))?;
        let launcher = directory.join("howdah.py");
        fs_err::write(&launcher, include_str!("launcher.py"))?;
        // Opened for both reading and writing, a named pipe does not wait for its other end.
        let [orders, replies] = ["orders", "replies"].map(|name| {
            howdah_os::create_named_pipe(&directory.join(name))?;
            File::options().read(true).write(true).open(directory.join(name))
        });

        let mut command = Command::new(spark_submit());
        command.args(["--deploy-mode", "client"]);
        command.args(settings.master.iter().flat_map(|master| ["--master", master]));
        command.args(
            settings
                .properties
                .iter()
                .flat_map(|(name, value)| ["--conf".to_owned(), format!("{name}={value}")]),
        );
        for name in ["SPARK_SUBMIT_OPTS", "SPARK_LAUNCHER_OPTS"] {
            // Only the compiler's option is safe beside whatever collector the user has chosen.
            command.env(
                name,
                format!("-XX:TieredStopAtLevel=1 {}", env::var(name).unwrap_or_default()),
            );
        }
        let log = directory.child("log");
        let file = File::create(&*log)?.into_file();
        command.arg(launcher).stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        // Ctrl-C is for the driver, which ends the application in good order.
        let child = command.process_group(0).spawn().context(
            "cannot start spark-submit; put it on PATH or set SPARK_HOME, as after `pip install pyspark`",
        )?;

        let (sender, lines) = mpsc::channel();
        let replies = BufReader::new(replies?).lines().map_while(Result::ok);
        thread::spawn(move || {
            replies.take_while(|line| !line.is_empty()).try_for_each(|line| sender.send(line))
        });
        let mut application = Self { child, orders: Some(orders?), replies: lines, log };
        let arguments =
            task::arguments(kind, "/".as_ref(), task::NODE).map(|word| word.display().to_string());
        application.send(json!({
            "settings": settings.secret_properties,
            "defaults": DEFAULTS,
            "task_mib": settings.memory_with_scripts >> 20,
            "binary": binary,
            "command": ["/bin/sh", "-c", node::BOOTSTRAP, "howdah", binary],
            "arguments": arguments,
        }))?;
        Ok(application)
    }

    pub(super) fn send(&mut self, order: serde_json::Value) -> Result<()> {
        let mut orders = self.orders.as_ref().context("Spark has been stopped")?.try_clone()?;
        // A long one would wait for ever if the launcher died.
        thread::spawn(move || orders.write_all(format!("{order}\n").as_bytes()));
        Ok(())
    }

    /// The next reply, if it comes soon.
    pub(super) fn receive(&mut self) -> Result<Option<Reply>> {
        let status = self.child.try_wait()?;
        match (self.replies.recv_timeout(PATIENCE), status) {
            (Ok(line), _) => Ok(Some(serde_json::from_str(&line)?)),
            (Err(_), None) => Ok(None),
            (Err(_), Some(status)) => {
                bail!("spark-submit has ended ({status}){}", self.complaints())
            }
        }
    }

    /// The last lines of Spark's log that are neither routine nor part of a stack trace.
    pub(super) fn complaints(&self) -> String {
        let log = self.log.read().unwrap_or_default();
        let log = secrets::hide(String::from_utf8_lossy(&log));
        let is_telling = |line: &&str| {
            !line.starts_with(char::is_whitespace)
                && !line.is_empty()
                && !ROUTINE.iter().any(|words| line.contains(words))
        };
        let lines: Vec<_> = log.lines().filter(is_telling).collect();
        lines[lines.len().saturating_sub(LOG_LINES)..]
            .iter()
            .map(|line| format!("\n  | {line}"))
            .collect()
    }

    /// Ends an application that has not begun to take orders.
    pub(super) fn interrupt(&mut self) {
        self.signal(Signal::TERM);
    }

    fn signal(&mut self, signal: Signal) {
        // Once it has been reaped, its id may be another's.
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = kill_process_group(Pid::from_child(&self.child), signal);
        }
    }
}

impl Drop for Application {
    fn drop(&mut self) {
        self.orders = None;
        let start = Instant::now();
        while start.elapsed() < LAST_WORDS
            && self.child.try_wait().is_ok_and(|status| status.is_none())
        {
            thread::sleep(Duration::from_millis(10));
        }
        self.signal(Signal::KILL);
        let _ = self.child.wait();
        // An empty line ends the thread that reads the replies.
        let _ = fs_err::write(self.log.with_file_name("replies"), "\n");
    }
}

fn spark_submit() -> PathBuf {
    let at_home =
        env::var_os("SPARK_HOME").map(|home| PathBuf::from(home).join("bin/spark-submit"));
    at_home.filter(|path| path.exists()).unwrap_or("spark-submit".into())
}
