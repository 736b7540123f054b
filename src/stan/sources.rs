//! The text of a program's files, and errors shown against it.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term::{self, termcolor::Buffer};

use super::limits;
use crate::error::{Error, ErrorKind, FileId, Result, Span};

/// The files of a program: its own text first, then what it includes.
#[derive(Clone, Debug)]
pub struct Sources {
    files: Vec<File>,
    include_directories: Vec<PathBuf>,
    includes: Vec<Include>,
}

/// Which file an `#include` was found to name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Include {
    /// The file that it is in.
    pub within: FileId,
    pub name: String,
    pub file: FileId,
}

#[derive(Clone, Debug)]
struct File {
    name: String,
    text: Cow<'static, str>,
    /// Where it was read from, with links resolved, so that a file is known when it is met again.
    identity: Option<PathBuf>,
    folder: Option<PathBuf>,
}

/// What the text of a prior goes by, when it is given beside the program.
const PRIOR: &str = "--prior";

/// Where a span starts. Lines and columns count from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub file: &'a str,
    pub line: usize,
    pub column: usize,
}

impl std::fmt::Display for Location<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl File {
    fn new(name: String, text: Cow<'static, str>) -> Self {
        let text = match text.strip_prefix('\u{feff}') {
            Some(rest) => Cow::Owned(rest.to_owned()),
            None => text,
        };
        Self { name, text, identity: None, folder: None }
    }

    /// Reads no more than shows that a file is too large. Old programs have comments in other encodings than UTF-8.
    fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(2 * limits::PROGRAM_BYTES as u64).read_to_end(&mut bytes))
            .map_err(|cause| Error::new(ErrorKind::Program, format!("cannot read {}: {cause}", path.display())))?;
        let file = Self::new(path.display().to_string(), String::from_utf8_lossy(&bytes).into_owned().into());
        Ok(Self { identity: path.canonicalize().ok(), folder: path.parent().map(Path::to_owned), ..file })
    }
}

impl Sources {
    /// A program given as text. It can include files only from [`Self::add_include_directory`].
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self::of(vec![File::new(name.into(), text.into().into())])
    }

    /// The program in a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::of(vec![File::read(path.as_ref())?]))
    }

    pub(super) fn embedded(files: &[(&str, &'static str)]) -> Self {
        Self::of(files.iter().map(|&(name, text)| File::new(name.to_owned(), text.into())).collect())
    }

    fn of(files: Vec<File>) -> Self {
        Self { files, include_directories: Vec::new(), includes: Vec::new() }
    }

    /// Sources again from their [`files`](Self::files) and [`includes`](Self::includes). They read nothing more.
    pub fn restored(files: impl IntoIterator<Item = (String, String)>, includes: Vec<Include>) -> Self {
        Self { includes, ..Self::of(files.into_iter().map(|(name, text)| File::new(name, text.into())).collect()) }
    }

    pub fn includes(&self) -> &[Include] {
        &self.includes
    }

    /// Adds a text that is no part of the program, and gives its span.
    pub(super) fn append(&mut self, name: &str, text: &str) -> Span {
        self.files.push(File::new(name.to_owned(), text.to_owned().into()));
        let file = self.files.len() as FileId - 1;
        Span { file, start: 0, end: self.file_text(file).len() as u32 }
    }

    /// `#include` looks in these directories in order, then beside the program, then beside the including file.
    pub fn add_include_directory(&mut self, directory: impl Into<PathBuf>) {
        self.include_directories.push(directory.into());
    }

    /// The name and text of each file, the program's own first.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().filter(|file| file.name != PRIOR).map(|file| (file.name.as_str(), &*file.text))
    }

    /// Adds the text of a prior, which is not among the [`files`](Self::files), and gives its span.
    pub(super) fn add_prior(&mut self, text: &str) -> Span {
        self.append(PRIOR, text)
    }

    /// A line of the file whose name ends in these path components, or else of the program's own. Lines count from one.
    pub fn line(&self, file: Option<&str>, number: usize) -> Option<Span> {
        let position = self.files.iter().position(|it| file.is_none_or(|file| Path::new(&it.name).ends_with(file)))?;
        let mut lengths = self.files[position].text.split_inclusive('\n').map(|line| line.len() as u32);
        let start = lengths.by_ref().take(number.checked_sub(1)?).sum();
        Some(Span { file: position as FileId, start, end: start + lengths.next()? })
    }

    /// The text under a span, or nothing if the span belongs to other sources.
    pub fn text(&self, span: Span) -> &str {
        self.file_text(span.file).get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    /// Where a span starts, unless it belongs to other sources.
    pub fn location(&self, span: Span) -> Option<Location<'_>> {
        let file = self.files.get(span.file as usize)?;
        let before = file.text.get(..span.start as usize)?;
        let line_so_far = before.rsplit('\n').next().unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        Some(Location { file: &file.name, line, column: line_so_far.chars().count() + 1 })
    }

    /// The error as a terminal shows it: the cause, the source line with a caret, and the notes.
    pub fn render(&self, error: &Error, colour: bool) -> String {
        let mut diagnostic = Diagnostic::error().with_message(&error.message).with_notes(error.notes.clone());
        let mut shown = SimpleFile::new("", "");
        if let Some(span) = error.span
            && let Some(file) = self.files.get(span.file as usize)
            && let range = (span.start as usize..span.end as usize)
            && file.text.get(range.clone()).is_some()
        {
            shown = SimpleFile::new(&file.name, &file.text);
            diagnostic.labels.push(Label::primary((), range));
        }
        let mut buffer = if colour { Buffer::ansi() } else { Buffer::no_color() };
        match term::emit_to_write_style(&mut buffer, &term::Config::default(), &shown, &diagnostic) {
            Ok(()) => format!("{}\n", String::from_utf8_lossy(buffer.as_slice()).trim_end()),
            Err(_) => format!("error: {}\n", error.message),
        }
    }

    pub(super) fn file_text(&self, file: FileId) -> &str {
        self.files.get(file as usize).map_or("", |file| &file.text)
    }

    pub(super) fn holds_only_functions(&self) -> bool {
        self.files[0].name.ends_with(".stanfunctions")
    }

    /// The file that the `#include` at `directive` names, read if it is new.
    pub(super) fn include(&mut self, name: &str, directive: Span) -> Result<FileId> {
        if let Some(known) = self.includes.iter().find(|known| known.within == directive.file && known.name == name) {
            return Ok(known.file);
        }
        let file = self.find(name, directive)?;
        self.includes.push(Include { within: directive.file, name: name.to_owned(), file });
        Ok(file)
    }

    fn find(&mut self, name: &str, directive: Span) -> Result<FileId> {
        let beside = [0, directive.file as usize].map(|file| self.files[file].folder.as_ref());
        let mut folders: Vec<_> = self.include_directories.iter().chain(beside.into_iter().flatten()).collect();
        folders.dedup();
        // Stan looks under the include directories even for a name that starts with a slash.
        let names = [name.trim_start_matches('/'), name];
        let mut paths = names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
        let Some(path) = paths.find(|path| path.is_file()) else {
            let tried: Vec<_> = folders.iter().map(|folder| folder.join(names[0]).display().to_string()).collect();
            let note = match tried.as_slice() {
                [] => "the program was given as text, with no include directory".to_owned(),
                _ => format!("looked for {}", tried.join(" and ")),
            };
            return Err(Error::program(directive, format!("cannot find the included file `{name}`")).note(note));
        };
        let identity = path.canonicalize().ok();
        if let Some(known) = self.files.iter().position(|file| identity.is_some() && file.identity == identity) {
            return Ok(known as FileId);
        }
        self.files.push(File::read(&path).map_err(|error| error.at(directive))?);
        Ok(self.files.len() as FileId - 1)
    }
}
