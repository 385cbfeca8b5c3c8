//! What one of Spark's tasks does on its node.
//!
//! It reads an [`Errand`] on stdin, and prints one line. Then it closes stdout, since Spark can
//! kill a task only while that waits for its command's exit status. How an attempt has ended goes
//! into the shared directory, and any failure into that status too, so that Spark tries again.

use std::env;
use std::ffi::OsString;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use howdah_io::store::registry::{self, Settings};
use howdah_io::{Location, secrets};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::{Deserialize, Serialize};

use super::pulses;
use crate::attempt::{Briefing, Ending};
use crate::engine::process::AttemptProcess;
use crate::engine::{PATIENCE, Sight};
use crate::work_dir::{self, OWNER_ONLY, PassDir, Temporary};

/// What the one line starts with. A test harness prints others.
pub(super) const ACCEPTED: &str = "howdah accepts ";
pub(super) const REFUSED: &str = "howdah refuses ";

pub(super) const FAILURE_SUFFIX: &str = ".failed";

/// The command that Spark runs. It gets the binary's name in the executor's directory, its path if
/// the driver is the executor, and its arguments. With nothing on stdin the binary just exits.
pub(super) const BOOTSTRAP: &str = concat!(
    r#"program=./$1; [ -e "$program" ] || program=$2; shift 2; "#,
    r#"fault=$("$program" "$@" </dev/null 2>&1) && exec "$program" "$@"; status=$?; "#,
    r#"echo "howdah refuses the node $(uname -n) ($(uname -sm)) cannot run this program; build "#,
    r#"it for the nodes' processor and their C library. It has exited with $status:" $fault"#,
);

/// Variables that describe a machine or an executor. A node keeps its own.
const OF_THE_MACHINE: [&str; 18] = [
    "HOME",
    "HOSTNAME",
    "USER",
    "LOGNAME",
    "PWD",
    "TMPDIR",
    "XDG_",
    "SSH_",
    "JAVA_HOME",
    "CLASSPATH",
    "SPARK_",
    "PYSPARK_",
    "YARN_",
    "KUBERNETES_",
    "KRB5",
    "HADOOP_TOKEN_",
    "AWS_CONTAINER_",
    "AWS_WEB_IDENTITY_",
];

/// Variables in which the driver's value counts only on a node that has none.
const OF_HADOOP: [&str; 2] = ["HADOOP_HOME", "HADOOP_CONF_DIR"];

/// It holds secrets, so it is never stored.
#[derive(Serialize, Deserialize)]
pub(super) struct Errand {
    pub(super) stores: Vec<(String, Settings)>,
    /// The driver's, and its directory.
    pub(super) variables: Vec<(OsString, OsString)>,
    pub(super) directory: OsString,
    /// What to look for first.
    pub(super) sights: Vec<Sight>,
    /// The attempt to run then.
    pub(super) attempt: Option<Order>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) briefing: Briefing,
    pub(super) pass: PassDir,
    /// Spark has one limit for all stages, which may be higher.
    pub(super) attempts: Option<u32>,
    pub(super) pulse_pause: Duration,
}

/// Where the attempt at `task` that fails after so many `failures` says how.
pub(super) fn failure_file(pass: &PassDir, task: usize, failures: u32) -> Location {
    pass.0.child(format!("t{task}-{failures}{FAILURE_SUFFIX}"))
}

/// How many attempts at `task` have said so.
pub(super) fn failures_of(pass: &PassDir, task: usize) -> Result<u32> {
    let mut failures = 0;
    while failure_file(pass, task, failures).status()?.is_some() {
        failures += 1;
    }
    Ok(failures)
}

/// Those of this process's variables that tasks on other machines are to have.
pub(super) fn portable_variables(user: &str) -> Vec<(OsString, OsString)> {
    let is_portable = |name: &str| {
        !OF_THE_MACHINE
            .iter()
            .any(|own| name == *own || own.ends_with(['_', '5']) && name.starts_with(own))
    };
    let portable = env::vars_os().filter(|(name, _)| is_portable(&name.to_string_lossy()));
    // Without Kerberos, that is who writes to HDFS.
    [("HADOOP_USER_NAME".into(), user.into())].into_iter().chain(portable).collect()
}

/// All that the binary does if Spark has started it.
pub(crate) fn serve_node(kind: &'static str) -> Result<()> {
    let line = io::read_to_string(io::stdin())?;
    let Some((errand, task)) = line.trim().split_once(' ') else { return Ok(()) };
    let Errand { stores, mut variables, directory, sights, attempt } =
        postcard::from_bytes(&hex::decode(errand)?)?;
    if let Some((_, user)) = variables.iter().rfind(|(name, _)| name == "HADOOP_USER_NAME") {
        registry::act_as(&user.to_string_lossy());
    }
    registry::adopt(stores, attempt.is_some());
    if let Err(error) = sights.iter().try_for_each(look_for) {
        let node = rustix::system::uname().nodename().to_string_lossy().into_owned();
        return answer(REFUSED, &secrets::hide(format_args!("the node {node} {error:#}")));
    }
    let Some(Order { mut briefing, pass, attempts, pulse_pause }) = attempt else {
        return answer(ACCEPTED, "");
    };
    let suffix = format!("{:08x}", fastrand::u32(..));
    answer(ACCEPTED, &suffix)?;

    let cache = node_directory()?;
    (briefing.task, briefing.node_cache) = (task.parse()?, Some(cache.clone()));
    briefing.failures = failures_of(&pass, briefing.task)?;
    ensure!(attempts.is_none_or(|most| briefing.failures < most), "this task has failed too often");
    variables.retain(|(name, _)| {
        !OF_HADOOP.iter().any(|own| name == own) || env::var_os(name).is_none()
    });
    for (_, path) in variables.iter_mut().filter(|(name, _)| name == "PATH") {
        path.extend([":".into(), env::var_os("PATH").unwrap_or_default()]);
    }
    // Advice on files that were not shipped can be given where the nodes see that directory too.
    let _ = env::set_current_dir(directory);
    let name = pass.attempt_name(briefing.task, &suffix);
    let own = Temporary(Location::new(cache.join(&name))?);
    let start = |on_end| AttemptProcess::start(kind, &own.0, &briefing, &variables, on_end);
    match supervise(start, pulses::Sender::new(&pass, briefing.task, pulse_pause))?.end()? {
        Ending { outcome: Ok(report), .. } => work_dir::store(&pass.receipt(&name), &report),
        Ending { outcome: Err(failure), trail } => {
            work_dir::store(
                &failure_file(&pass, briefing.task, briefing.failures),
                &(trail, failure),
            )?;
            bail!("attempt {name} has failed")
        }
    }
}

fn answer(start: &str, text: &str) -> Result<()> {
    let mut stdout = io::stdout();
    writeln!(stdout, "\n{start}{}", text.replace(['\n', '\r'], " "))
        .and_then(|()| stdout.flush())?;
    Ok(rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?)
}

fn look_for(sight: &Sight) -> Result<()> {
    const SHARED: &str = "a store or a file system that all nodes share, and may write to";
    let (location, what, advice) = match sight {
        Sight::Input(file, _) => (
            file,
            format!("the input {}", file.display()),
            "put it on HDFS, S3 or a file system that all nodes share".into(),
        ),
        Sight::Output(draft, output) => (
            draft,
            format!("the place of the output {}", output.display()),
            format!("choose one on {SHARED}"),
        ),
        Sight::WorkDirectory(own) => (
            own,
            format!("the work directory {}", own.display()),
            format!("add --work-dir with a place on {SHARED}"),
        ),
    };
    let look = || match (location.status()?, sight) {
        (None, _) => bail!("there is nothing there"),
        (Some(status), Sight::Input(_, length)) if status.length < *length => {
            bail!("the file there is another")
        }
        (Some(_), _) => {
            let is_write = !matches!(sight, Sight::Input(..));
            ensure!(
                location.act("look at", |store, path| store.permits(path, is_write))?,
                "its user lacks the permission"
            );
            Ok(())
        }
    };
    look().or_else(|error| bail!("cannot see {what}: {error:#}; {advice}"))
}

/// A directory that the executors of this application share on this node, and that Spark removes.
fn node_directory() -> Result<PathBuf> {
    let given =
        ["LOCAL_DIRS", "SPARK_EXECUTOR_DIRS"].into_iter().find_map(|name| env::var(name).ok());
    let first = given.as_ref().and_then(|list| list.split([',', ':']).next());
    let directory = match first {
        Some(first) => PathBuf::from(first).join("howdah"),
        None => env::current_exe()?.with_file_name("howdah"),
    };
    let created = DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(&directory);
    created.with_context(|| format!("cannot create {}", directory.display())).map(|()| directory)
}

/// Waits for the process that `start` gives. It fails if Spark kills this task, or is gone itself.
fn supervise(
    start: impl FnOnce(Box<dyn FnOnce() + Send>) -> Result<AttemptProcess>,
    mut pulses: pulses::Sender,
) -> Result<AttemptProcess> {
    let (is_killed, (sender, exit)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
    signal_hook::flag::register(signal_hook::consts::SIGTERM, is_killed.clone())?;
    let process = start(Box::new(move || sender.send(()).unwrap_or(())))?;
    while exit.recv_timeout(PATIENCE).is_err() {
        pulses.send_if_due(|| process.pulse());
        // The executor reads our stderr, and a pipe without a reader reports an error.
        let has_no_reader =
            poll(&mut [PollFd::new(&io::stderr(), PollFlags::empty())], Some(&Timespec::default()));
        ensure!(
            !is_killed.load(Ordering::Relaxed) && has_no_reader != Ok(1),
            "Spark has ended this task"
        );
    }
    Ok(process)
}
