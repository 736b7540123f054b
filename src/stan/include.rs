//! A program's tokens, with each `#include` replaced by the tokens of its file.

use super::lexer::{self, Kind, Token};
use super::{Sources, limits};
use crate::error::{Error, ErrorKind, FileId, Result, Span};

/// The tokens of the whole program, up to and including one [`Kind::End`].
pub fn tokens(sources: &mut Sources) -> Result<Vec<Token>> {
    let mut bytes = 0;
    let mut open_file = |sources: &Sources, file: FileId| {
        let text = sources.file_text(file);
        bytes += text.len();
        if bytes > limits::PROGRAM_BYTES {
            let message = format!("the program is past the limit of {} MiB of text", limits::PROGRAM_BYTES >> 20);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok((file, lexer::tokens(text, Span { file, start: 0, end: text.len() as u32 })?.into_iter()))
    };
    let mut open = vec![open_file(sources, 0)?];
    let mut includes = 0;
    let mut tokens = Vec::new();
    while let Some(token) = open.last_mut().and_then(|(_, rest)| rest.next()) {
        match token.kind {
            Kind::End if open.len() > 1 => drop(open.pop()),
            Kind::Include => {
                includes += 1;
                if includes > limits::INCLUDES {
                    return Err(limits::exceeded(token.span, limits::INCLUDES, "includes"));
                }
                let name = sources.text(token.span).to_owned();
                let file = sources.include(&name, token.span)?;
                if open.iter().any(|&(including, _)| including == file) {
                    return Err(Error::program(token.span, format!("`{name}` includes itself")));
                }
                open.push(open_file(sources, file)?);
            }
            _ => tokens.push(token),
        }
    }
    Ok(tokens)
}
