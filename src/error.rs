//! Errors as values: a cause, and the place in a Stan source that it points at.

/// A source file: its position among a program's [`Sources`](crate::stan::Sources).
pub type FileId = u32;

/// A range of bytes in one source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

/// What is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The program is not valid Stan, or fails when it runs.
    Program,
    /// The program is valid Stan that manychain cannot run.
    Unsupported,
    /// The data or the initial values do not fit the program.
    Data,
    /// The device cannot be opened, or failed.
    Device,
    /// The caller asked for something that makes no sense.
    Usage,
}

/// Why a program could not be read, compiled or run.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub span: Option<Span>,
    /// Hints, one to a line.
    pub notes: Vec<String>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), span: None, notes: Vec::new() }
    }

    pub fn program(span: Span, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Program, message).at(span)
    }

    pub fn unsupported(span: Span, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message).at(span)
    }

    pub fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    pub fn device(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Device, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    #[must_use]
    pub fn at(mut self, span: Span) -> Self {
        self.span = Some(span);
        self
    }

    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Adds the [`nearest`] of the known names to an error about an unknown one.
    #[must_use]
    pub fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(name, known) {
            Some(near) => self.note(format!("did you mean `{near}`?")),
            None => self,
        }
    }
}

/// The candidate that `name` is most likely a misspelling of, if any is close enough.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing takes time in the square of the length.
    const LONGEST_COMPARED: usize = 80;
    let name = name.to_lowercase();
    let allowed = name.len().div_ceil(4);
    candidates
        .into_iter()
        .filter(|candidate| name.len() <= LONGEST_COMPARED && candidate.len().abs_diff(name.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed && distance < name.len())
        .min()
        .map(|(_, candidate)| candidate)
}
