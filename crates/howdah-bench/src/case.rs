//! A job, the ways to do it, and their targets.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::inputs::Input;

pub(crate) static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// A job that several contenders do.
pub(crate) struct Case {
    pub(crate) name: String,
    /// What it does, for the table.
    pub(crate) job: String,
    pub(crate) input: Input,
    /// A second input, as `$WITH`.
    pub(crate) second_input: Option<Input>,
    /// What the shell does before each command.
    pub(crate) prelude: &'static str,
    /// Commands that make further inputs of `$IN`, and do nothing if they have.
    pub(crate) preparation: Vec<String>,
    /// The ordinary case that this one must not be a cliff beside.
    pub(crate) neighbour: Option<&'static str>,
    /// The first is Howdah, and gives the output that the others are held to.
    pub(crate) contenders: Vec<Contender>,
}

/// A way to do a job. Its commands run in bash, read `$IN` and leave part files in `$OUT`.
#[derive(Clone)]
pub(crate) struct Contender {
    pub(crate) name: String,
    pub(crate) role: Role,
    /// The programs that must be on `PATH`, and the files that must be in the bench's directory.
    pub(crate) needs: Vec<&'static str>,
    /// Each command, and the share of its time that counts.
    pub(crate) steps: Vec<(String, f64)>,
    /// An untimed command that makes text of the part files, so that they can be compared.
    pub(crate) unpack: Option<String>,
    pub(crate) agreement: Agreement,
    pub(crate) target: Option<Target>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// Howdah, through one of its interfaces. It gets a row of the table.
    Howdah,
    /// Another tool that does the job.
    Peer,
    /// A part of the work that no engine can spare, such as the scripts.
    Bare,
    /// The first contender again, on one core.
    OneCore,
    /// The first contender again, with other settings.
    Variant,
    /// The interface of the same name, from another build.
    OtherBuild,
}

/// How far a contender's lines must be Howdah's.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Agreement {
    Same,
    /// The values of one key may come in any order.
    SameKeys,
    AnyOrder,
    /// Numbers may differ by rounding.
    Close,
    /// It does only a part of the job.
    None,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Target {
    /// Howdah is at least this many times as fast.
    Faster(f64),
    /// Howdah takes at most this many percent longer.
    Within(f64),
    /// Howdah takes at most this many milliseconds longer.
    WithinMilliseconds(f64),
    /// All of this contender's processes together stay within this.
    PeakMebibytes(f64),
}

impl Contender {
    pub(crate) fn new(role: Role, name: &str, command: &str) -> Self {
        Self::in_steps(role, name, &[(command, 1.0)])
    }

    pub(crate) fn in_steps(role: Role, name: &str, steps: &[(&str, f64)]) -> Self {
        Self {
            name: name.to_owned(),
            role,
            needs: Vec::new(),
            steps: steps.iter().map(|&(command, share)| (command.to_owned(), share)).collect(),
            unpack: None,
            agreement: Agreement::Same,
            target: None,
        }
    }

    /// A `pipeline` that prints its result.
    pub(crate) fn printing(role: Role, name: &str, pipeline: &str) -> Self {
        Self::new(role, name, &format!(r#"mkdir "$OUT" && {pipeline} > "$OUT/part-00000""#))
    }

    pub(crate) fn needing(mut self, name: &'static str) -> Self {
        self.needs.push(name);
        self
    }

    pub(crate) fn agreeing(self, agreement: Agreement) -> Self {
        Self { agreement, ..self }
    }

    pub(crate) fn unpacked_by(self, command: &str) -> Self {
        Self { unpack: Some(command.to_owned()), ..self }
    }

    pub(crate) fn aiming(self, target: impl Into<Option<Target>>) -> Self {
        Self { target: target.into(), ..self }
    }

    /// A copy in another `role`, whose steps follow `prelude` in the shell.
    fn after(&self, prelude: &str, role: Role, name: &str) -> Self {
        let steps = self.steps.iter().map(|(step, share)| (format!("{prelude}; {step}"), *share));
        Self { name: name.to_owned(), role, steps: steps.collect(), target: None, ..self.clone() }
    }
}

impl Case {
    pub(crate) fn new(
        name: &str,
        job: &str,
        input: Input,
        contenders: impl IntoIterator<Item = Contender>,
    ) -> Self {
        Self {
            name: name.to_owned(),
            job: job.to_owned(),
            input,
            second_input: None,
            prelude: "",
            preparation: Vec::new(),
            neighbour: None,
            contenders: contenders.into_iter().collect(),
        }
    }

    pub(crate) fn and(mut self, more: impl IntoIterator<Item = Contender>) -> Self {
        self.contenders.extend(more);
        self
    }

    pub(crate) fn with(self, input: Input) -> Self {
        Self { second_input: Some(input), ..self }
    }

    pub(crate) fn beside(self, neighbour: &'static str) -> Self {
        Self { neighbour: Some(neighbour), ..self }
    }

    pub(crate) fn prepared_by(mut self, command: &str) -> Self {
        self.preparation.push(command.to_owned());
        self
    }

    /// The same for a `command` that writes the file or directory `draft`, which becomes `path`.
    pub(crate) fn needing_file(self, path: &str, command: &str) -> Self {
        self.prepared_by(&format!(
            "[ -e {path} ] || {{ rm -rf draft && {command} && mv draft {path}; }}"
        ))
    }

    /// Also times Howdah on one core.
    pub(crate) fn scaled(self) -> Self {
        let one = self.contenders[0].after("taskset -cp 0 $$", Role::OneCore, "one core");
        self.and([one.aiming(Target::Faster(0.9 * *CORES as f64))])
    }

    /// Puts another `binary` of Howdah's in the place of all that is not Howdah.
    pub(crate) fn set_against(&mut self, binary: Option<&Path>) -> Result<()> {
        self.contenders.retain(|own| own.role == Role::Howdah);
        let Some(binary) = binary else { return Ok(()) };
        let prelude = format!("HOWDAH={}", shlex::try_quote(&binary.to_string_lossy())?);
        // Its bytes may differ, and its shim is not installed.
        let other = |own: &Contender| {
            own.after(&prelude, Role::OtherBuild, &own.name).agreeing(Agreement::None)
        };
        self.contenders.extend(Vec::from_iter(
            self.contenders.iter().filter(|own| own.name != "shim").map(other),
        ));
        Ok(())
    }
}
