//! An error together with the source text that it points at.

use std::fmt;
use std::sync::Arc;

use crate::error::{self, ErrorKind};
use crate::stan::{Location, Sources};

/// Why a program could not be read, compiled or run. It displays the cause, the line of Stan at fault, and any hints.
#[derive(Clone)]
pub struct Error {
    cause: error::Error,
    sources: Arc<Sources>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(super) fn new(cause: impl Into<error::Error>, sources: &Arc<Sources>) -> Self {
        Self { cause: cause.into(), sources: Arc::clone(sources) }
    }

    pub fn kind(&self) -> ErrorKind {
        self.cause.kind
    }

    /// The cause alone.
    pub fn message(&self) -> &str {
        &self.cause.message
    }

    /// The line of Stan at fault, counted from one.
    pub fn line(&self) -> Option<usize> {
        Some(self.location()?.line)
    }

    /// The file, line and column at fault.
    pub(crate) fn location(&self) -> Option<Location<'_>> {
        self.sources.location(self.cause.span?)
    }

    /// The name of the source that [`line`](Self::line) is in: a path, or `program` for text.
    pub fn file(&self) -> Option<&str> {
        Some(self.sources.location(self.cause.span?)?.file)
    }

    /// What it displays, in a terminal's colours if asked.
    pub fn render(&self, colour: bool) -> String {
        self.sources.render(&self.cause, colour).trim_end().to_owned()
    }

    #[must_use]
    pub(crate) fn note(self, note: impl Into<String>) -> Self {
        Self { cause: self.cause.note(note), ..self }
    }
}

impl From<error::Error> for Error {
    fn from(cause: error::Error) -> Self {
        Self { cause, sources: Arc::new(Sources::new("", "")) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.render(false))
    }
}

/// The same as it displays, since this is what `unwrap` and a failed `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}
