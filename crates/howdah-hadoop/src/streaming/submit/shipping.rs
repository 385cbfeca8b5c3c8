//! Decides which files the tasks get: those that options name, and those that commands name.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use howdah_config::Configuration;
use howdah_config::shipping::{self, CACHE_PROPERTIES, Origin, base_name, overlaps, tidy};
use howdah_io::Location;
use howdah_runtime::SideFile;

use crate::command_line::{CommandLine, Opt};
use crate::streaming::pipe::{Role, Script, find_on_path, instead_of, paths_named_by, split_words};

pub(super) struct Shipment {
    /// The files that options name come first, and are the only ones before `asked`.
    files: Vec<SideFile>,
    asked: usize,
}

impl Shipment {
    /// The files and archives that the command line asks for.
    pub(super) fn new(line: &CommandLine, config: &Configuration) -> Result<Self> {
        let mut files = Vec::new();
        let kinds = [(Opt::Files, Opt::CacheFile, false), (Opt::Archives, Opt::CacheArchive, true)];
        for ((local, cached, unpack), property) in kinds.into_iter().zip(CACHE_PROPERTIES) {
            for list in line.all(local) {
                shipping::add_list(&mut files, local, list, Origin::Local(config), unpack)?;
            }
            for list in line.all(cached).chain(config.get(property)?.as_deref()) {
                shipping::add_list(&mut files, cached, list, Origin::Default(config), unpack)?;
            }
        }
        for path in line.all(Opt::File) {
            shipping::add(&mut files, path, None, Origin::Local(config), false)
                .with_context(|| format!("-file {path}"))?;
        }
        Ok(Self { asked: files.len(), files })
    }

    /// Makes a script of the command `text`, and ships the files that it names.
    pub(super) fn script(&mut self, role: Role, text: &str, line: &CommandLine) -> Result<Script> {
        let mut script = Script::new(role, text, split_words(text));
        ensure!(!script.words.is_empty(), "{script} is empty; give a command");
        // Hadoop runs a program that -file shipped by its base name.
        let program = Location::new(&script.words[0])?;
        if script.words[0].contains('/')
            && line.all(Opt::File).any(|path| Location::new(path).is_ok_and(|path| path == program))
        {
            script.words[0] = base_name(&program)?.to_owned();
        }
        self.ensure_runnable(&script.words[0]).with_context(|| format!("cannot run {script}"))?;
        paths_named_by(&script.words).try_for_each(|word| self.ship_if_file(word))?;
        Ok(script)
    }

    /// Whether a task would find a program of this name.
    pub(super) fn has_program(&self, name: &str) -> bool {
        self.ensure_runnable(name).is_ok()
    }

    pub(super) fn into_files(self) -> Vec<SideFile> {
        self.files
    }

    /// Catches before the job starts what would otherwise fail only after all the maps.
    fn ensure_runnable(&self, program: &str) -> Result<()> {
        let path = Path::new(program);
        let name = tidy(program);
        let mut asked = self.files[..self.asked].iter();
        if let Some((file, inside)) =
            asked.find_map(|file| Some((file, name.strip_prefix(&file.name).ok()?)))
        {
            // What an archive holds is known only once it is unpacked.
            let is_missing = !file.unpack
                && !inside.as_os_str().is_empty()
                && file.source.child(inside).status()?.is_none_or(|status| status.is_directory());
            ensure!(!is_missing, "the shipped {} has no file {}", file.source, inside.display());
            return Ok(());
        }
        match (path.is_file(), find_on_path(program)) {
            (true, Some(found)) if found.canonicalize()? != path.canonicalize()? => bail!(
                "{program} is ambiguous: it is both a file here and a program on PATH; write ./{program} or {}",
                found.display()
            ),
            (false, None) if program.contains('/') => bail!("there is no file {program}"),
            (false, None) => {
                let advice = instead_of(program);
                bail!(
                    "{program} is not a file here, a shipped file, or a program on PATH; {advice}"
                )
            }
            _ => Ok(()),
        }
    }

    /// Ships `word` under that very path, if it is the relative path of a regular file.
    fn ship_if_file(&mut self, word: &str) -> Result<()> {
        let name = tidy(word);
        if name.is_absolute() || !Path::new(word).is_file() {
            return Ok(());
        }
        let mut sources = vec![Location::new(word)?];
        if name.components().count() > 1 {
            // A script looks for its modules beside itself, so shipped neighbours go there as well.
            let directory = |file: &Location| file.parent()?.canonicalize().ok();
            let own = directory(&sources[0]);
            let asked = self.files[..self.asked].iter().filter(|file| !file.unpack);
            sources.extend(
                asked.map(|file| &file.source).filter(|file| directory(file) == own).cloned(),
            );
        }
        for source in sources {
            let name = name.with_file_name(base_name(&source)?);
            if !self.files.iter().any(|file| overlaps(file, &name)) {
                self.files.push(SideFile {
                    source,
                    name: name.to_string_lossy().into_owned(),
                    unpack: false,
                });
            }
        }
        Ok(())
    }
}
