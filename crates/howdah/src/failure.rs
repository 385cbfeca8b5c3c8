//! Turns a panic or an error of user code into a message that names its record.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, Once, PoisonError};

use anyhow::{Error, Result, anyhow};
use howdah_io::listing::InputFile;
use howdah_io::text::{Delimiter, TextReader, excerpt};
use howdah_runtime::{Sieve, terminal};

/// The offset while no record is being mapped.
pub(crate) const NO_RECORD: u64 = u64::MAX;

/// A file is read again up to here, to give the line and the text of a record.
const MAX_LOOKUP_OFFSET: u64 = 1 << 30;

thread_local! {
    /// Where the record that this thread is mapping starts in its file.
    pub(crate) static OFFSET: Cell<u64> = const { Cell::new(NO_RECORD) };
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    /// Where in the source the latest caught panic was, and its backtrace if one is wanted.
    static PANIC: Cell<(String, String)> = const { Cell::new((String::new(), String::new())) };
}

/// What this task is mapping. A program built with `panic = "abort"` has no other way to it.
static INPUT: Mutex<Input> = Mutex::new(Input::Nothing);

#[derive(Clone)]
enum Input {
    Nothing,
    Dataset,
    /// With what ends its records, if it is text.
    File(InputFile, Option<Delimiter>),
}

/// Runs `code`, and makes an error of a panic.
pub(crate) fn catch<T>(code: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(install_hook);
    let was_catching = IS_CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(code));
    IS_CATCHING.set(was_catching);
    result.unwrap_or_else(|payload| Err(panic_error(&*payload)))
}

fn install_hook() {
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !IS_CATCHING.get() {
            return earlier(info);
        }
        let place = info.location().map(ToString::to_string).unwrap_or_default();
        let backtrace = std::backtrace::Backtrace::capture();
        let is_captured = backtrace.status() == std::backtrace::BacktraceStatus::Captured;
        PANIC.set((place, if is_captured { backtrace.to_string() } else { String::new() }));
        if cfg!(panic = "abort") {
            terminal::print(format_args!("error: {:#}", at_record(panic_error(info.payload()))));
        }
    }));
}

fn panic_error(payload: &(dyn Any + Send)) -> Error {
    let text = payload.downcast_ref::<&str>().copied();
    let message = text.or(payload.downcast_ref::<String>().map(String::as_str));
    let (place, backtrace) = PANIC.take();
    if !backtrace.is_empty() && howdah_runtime::is_task() && !Sieve::is_installed() {
        // The frames of the hook and of the runtime are the same each time.
        let own = backtrace.split_once("rust_begin_unwind\n").map_or(&*backtrace, |own| own.1);
        let frames = own.lines().take_while(|line| !line.contains("run_chain"));
        terminal::print(format_args!(
            "stack backtrace of the panic at {place}:\n{}",
            Vec::from_iter(frames).join("\n")
        ));
    }
    anyhow!("panicked at {place}: {}", message.unwrap_or("(no message)"))
}

/// Says which file the offsets are in from now on, and what ends its records if it is text.
pub(crate) fn begin_file(file: &InputFile, delimiter: Option<&Delimiter>) {
    *INPUT.lock().unwrap_or_else(PoisonError::into_inner) =
        Input::File(file.clone(), delimiter.cloned());
    OFFSET.set(NO_RECORD);
}

/// Says that the file is one of a dataset, whose name and bytes mean nothing to users.
pub(crate) fn begin_dataset() {
    *INPUT.lock().unwrap_or_else(PoisonError::into_inner) = Input::Dataset;
}

/// Adds the file and the record that this thread was mapping to `error`.
pub(crate) fn at_record(error: Error) -> Error {
    let (file, delimiter) = match INPUT.lock().unwrap_or_else(PoisonError::into_inner).clone() {
        Input::Nothing => return error,
        Input::Dataset => return reword(error, |message| format!("{message}\n  input: a dataset")),
        Input::File(file, delimiter) => (file, delimiter),
    };
    let (name, offset) = (&file.location, OFFSET.get());
    let place = match delimiter.as_ref().and_then(|delimiter| look_up(&file, delimiter, offset)) {
        _ if offset == NO_RECORD => name.to_string(),
        None => format!("{name}, at byte offset {offset}"),
        Some((number, text)) => {
            let unit = if delimiter == Some(Delimiter::LineEnd) { "line" } else { "record" };
            format!("{name}, {unit} {number}, at byte offset {offset}\n  record: {text}")
        }
    };
    reword(error, |message| format!("{message}\n  input: {place}"))
}

/// Adds the key that was being reduced to `error`.
#[cold]
pub(crate) fn at_key(error: Error, key: &str) -> Error {
    reword(error, |message| format!("{message}\n  key: {}", excerpt(key.as_bytes())))
}

/// `error` in other words, unless it is damaged scratch, which the driver has to know for that.
fn reword(error: Error, words: impl FnOnce(String) -> String) -> Error {
    if error.is::<howdah_shuffle::Damaged>() { error } else { anyhow!(words(format!("{error:#}"))) }
}

/// The number, from 1, and the text of the record at `offset`.
fn look_up(file: &InputFile, delimiter: &Delimiter, offset: u64) -> Option<(usize, String)> {
    let mut reader =
        TextReader::whole(file, delimiter).ok().filter(|_| offset <= MAX_LOOKUP_OFFSET)?;
    let (mut number, mut places) = (0, Vec::new());
    loop {
        for record in reader.next_block().ok()??.records(&mut places) {
            number += 1;
            if record.offset >= offset {
                return Some((number, excerpt(record.bytes())));
            }
        }
    }
}
