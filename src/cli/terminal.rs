//! Standard output, standard error and Ctrl-C.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Format;
use crate::api::Scratch;
use crate::output::Report;
use crate::{Cancel, Error, ErrorKind, Progress, Result, error, sweep};

/// How much of a program's own output is passed on from each stage.
const PRINTED_LINES: usize = 100;
/// What shells report for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// Writes a line to standard error. There is nobody to tell if that fails.
pub fn say(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn complain(error: &Error) {
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    say(&error.render(colour));
}

/// Passes on the start of what a program printed.
pub fn echo(printed: &str) {
    let mut lines = printed.lines();
    lines.by_ref().take(PRINTED_LINES).for_each(say);
    if lines.next().is_some() {
        say(&format!("(the program printed more than these {PRINTED_LINES} lines)"));
    }
}

pub fn show(report: &impl Report, format: Format) -> Result<()> {
    write_out(|out| match format {
        Format::Table => writeln!(out, "{}", report.table()),
        Format::Json => report.write_json(out),
        Format::Csv => report.write_csv(out),
    })
}

/// A reader that has seen enough and closed the pipe is no fault.
pub fn write_out(write: impl FnOnce(&mut BufWriter<StdoutLock<'_>>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(error::Error::new(ErrorKind::Device, format!("cannot write the result: {cause}")).into())
        }
        _ => Ok(()),
    }
}

/// Makes Ctrl-C set the flag, or end the process once the flag is set.
pub fn cancel_on_interrupt(cancel: &Cancel) {
    let cancel = cancel.clone();
    // Where no handler can be set, Ctrl-C just ends the process.
    let _ = ctrlc::set_handler(move || {
        if cancel.is_cancelled() {
            Scratch::abandon_all(INTERRUPTED);
        }
        cancel.cancel();
    });
}

/// Makes Ctrl-C end the process with no unfinished files left.
pub fn exit_on_interrupt() {
    let cancel = Cancel::default();
    cancel.cancel();
    cancel_on_interrupt(&cancel);
}

/// A line on standard error that says what is going on. It shows only on a terminal, and goes when it is dropped.
pub struct Status(ProgressBar);

impl Status {
    pub fn new(activity: &str) -> Self {
        let status = Self(ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear));
        status.spin(activity.to_owned());
        if !status.0.is_hidden() {
            status.0.enable_steady_tick(Duration::from_millis(100));
        }
        status
    }

    pub fn update(&self, progress: Progress<'_>) {
        match progress {
            Progress::Notice(notice) => self.0.suspend(|| say(&format!("note: {notice}"))),
            _ if self.0.is_hidden() => {}
            Progress::Warmup { iterations } => self.spin(format!("Warming up: iteration {iterations}")),
            Progress::Sampling { iterations, planned } => {
                self.fill("Sampling [{bar:30}] {human_pos}/{human_len} iterations  {elapsed}", iterations, planned);
            }
        }
    }

    pub fn update_sweep(&self, progress: sweep::Progress<'_>) {
        match progress {
            sweep::Progress::Notice(notice) => self.update(Progress::Notice(notice)),
            _ if self.0.is_hidden() => {}
            sweep::Progress::Settings { finished, asked } => {
                self.fill("Sweeping [{bar:30}] {human_pos}/{human_len} settings  {elapsed}", finished, asked);
            }
        }
    }

    fn fill(&self, template: &str, done: usize, all: usize) {
        self.style(template);
        self.0.update(|state| {
            state.set_len(all as u64);
            state.set_pos(done as u64);
        });
    }

    pub fn spin(&self, message: String) {
        self.style("{spinner} {msg}  {elapsed}");
        self.0.set_message(message);
    }

    fn style(&self, template: &str) {
        self.0.set_style(ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> "));
    }
}
