//! Does the library's work on another thread, while the caller's shows progress and answers Ctrl-C.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;

use crate::error::Error;
use crate::{Cancel, Result};

/// How often signals are checked and progress is shown.
const TICK: Duration = Duration::from_millis(100);
/// No less than a main thread's, since checking and compiling recurse through a program's nesting.
const STACK_BYTES: usize = 16 << 20;

/// What the work has to say. Only the latest stage is shown.
#[derive(Clone, Default)]
pub struct News(Arc<Mutex<Unread>>);

#[derive(Default)]
struct Unread {
    stage: Option<(&'static str, usize, Option<usize>)>,
    notes: Vec<String>,
}

impl News {
    pub fn stage(&self, activity: &'static str, done: usize, total: Option<usize>) {
        self.unread().stage = Some((activity, done, total));
    }

    pub fn note(&self, note: &str) {
        self.unread().notes.push(note.to_owned());
    }

    fn unread(&self) -> MutexGuard<'_, Unread> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tell(&self, watcher: &Bound<'_, PyAny>) -> PyResult<()> {
        let Unread { stage, notes } = std::mem::take(&mut *self.unread());
        notes.into_iter().try_for_each(|note| watcher.call_method1("note", (note,)).map(drop))?;
        stage.map_or(Ok(()), |stage| watcher.call_method1("update", stage).map(drop))
    }
}

/// Work that cannot be stopped. Ctrl-C leaves it to finish unseen.
pub fn run<T: Send + 'static>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send + 'static) -> PyResult<T> {
    wait(py, work, || py.check_signals())
}

/// Work with news. If it can be cancelled, Ctrl-C has it give what it has, and the watcher is handed the exception.
pub fn watched<T: Send + 'static>(
    watcher: &Bound<'_, PyAny>,
    mut cancel: Option<Cancel>,
    work: impl FnOnce(News) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let (py, news) = (watcher.py(), News::default());
    let tick = || match py.check_signals().and_then(|()| news.tell(watcher)) {
        Err(first) if let Some(cancel) = cancel.take() => {
            cancel.cancel();
            watcher.setattr("stopped_by", first)
        }
        told => told,
    };
    let theirs = news.clone();
    let result = wait(py, move || work(theirs), tick);
    news.tell(watcher).and(result)
}

fn wait<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
    mut tick: impl FnMut() -> PyResult<()>,
) -> PyResult<T> {
    let (sender, mut receiver) = mpsc::channel();
    let thread =
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(sender.send(on_cores(work))))?;
    loop {
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(TICK)) {
            Ok(result) => return Ok(result?),
            Err(RecvTimeoutError::Timeout) => tick()?,
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(thread.join().expect_err("only a panic sends no result"))
            }
        }
    }
}

/// A forked process has its parent's pool without the threads, and would wait for them for ever.
pub fn on_cores<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    static OWNER: OnceLock<u32> = OnceLock::new();
    if *OWNER.get_or_init(std::process::id) == std::process::id() {
        return work();
    }
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    pool.map_err(|cause| Error::device(format!("cannot start threads: {cause}")))?.install(work)
}
