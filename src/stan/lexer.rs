//! One file's text to tokens.

use crate::error::{Error, FileId, Result, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or a keyword.
    Word,
    Int,
    /// A real literal or, if it is a dot and digits after an operand, a member of a tuple.
    Real,
    /// A string, with its quotes.
    Text,
    /// An operator or a punctuation mark.
    Symbol,
    /// The file name of an `#include`.
    Include,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

pub struct Lexer<'a> {
    text: &'a str,
    file: FileId,
    at: usize,
}

/// The tokens of a part of a file's text, up to and including [`Kind::End`].
pub fn tokens(text: &str, part: Span) -> Result<Vec<Token>> {
    let mut lexer = Lexer { text: &text[..part.end as usize], file: part.file, at: part.start as usize };
    let mut tokens = Vec::new();
    loop {
        let token = lexer.token()?;
        tokens.push(token);
        if token.kind == Kind::End {
            return Ok(tokens);
        }
    }
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, file: FileId) -> Self {
        Self { text, file, at: 0 }
    }

    pub fn token(&mut self) -> Result<Token> {
        self.skip_space_and_comments()?;
        let start = self.at;
        let kind = match self.rest() {
            [] => Kind::End,
            [b'a'..=b'z' | b'A'..=b'Z', ..] => {
                self.skip(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
                Kind::Word
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number()?,
            [b'"', ..] => self.quoted(b'"')?,
            [b'#', ..] => return self.include(),
            rest => {
                self.at += symbol_length(rest).ok_or_else(|| self.stray_character())?;
                Kind::Symbol
            }
        };
        Ok(Token { kind, span: self.span(start, self.at) })
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn span(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start: start as u32, end: end as u32 }
    }

    fn skip(&mut self, wanted: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| wanted(byte)).count();
    }

    fn skip_space_and_comments(&mut self) -> Result<()> {
        loop {
            self.skip(|byte| byte.is_ascii_whitespace());
            match self.rest() {
                [b'/', b'/', ..] => self.skip(|byte| !is_line_end(byte)),
                [b'/', b'*', ..] => match self.text[self.at + 2..].find("*/") {
                    Some(length) => self.at += length + 4,
                    None => return Err(Error::program(self.span(self.at, self.at + 2), "this comment has no `*/`")),
                },
                _ => return Ok(()),
            }
        }
    }

    /// Digits, which single underscores may separate.
    fn digits(&mut self) {
        while let [b'0'..=b'9', rest @ ..] = self.rest() {
            self.at += if matches!(rest, [b'_', b'0'..=b'9', ..]) { 2 } else { 1 };
        }
    }

    fn number(&mut self) -> Result<Kind> {
        let start = self.at;
        self.digits();
        let whole = self.at;
        if let [b'.', ..] = self.rest() {
            self.at += 1;
            self.digits();
        }
        let marker = match self.rest() {
            [b'e' | b'E', b'0'..=b'9', ..] => 1,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 2,
            _ => 0,
        };
        self.at += marker;
        self.digits();
        let end = self.at;
        self.skip(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let span = self.span(start, self.at);
        match &self.text[end..self.at] {
            "" => Ok(if end == whole { Kind::Int } else { Kind::Real }),
            "i" => Err(super::advice::complex(span)),
            _ => Err(Error::program(span, format!("`{}` is not a number", &self.text[start..self.at]))
                .note("a name starts with a letter, and a product needs its `*`")),
        }
    }

    fn quoted(&mut self, close: u8) -> Result<Kind> {
        let start = self.at;
        self.at += 1;
        self.skip(|byte| byte != close && !is_line_end(byte));
        if self.rest().first() != Some(&close) {
            let message = format!("the closing `{}` is missing from this line", close as char);
            return Err(Error::program(self.span(start, self.at), message));
        }
        self.at += 1;
        Ok(Kind::Text)
    }

    fn include(&mut self) -> Result<Token> {
        if !self.rest().strip_prefix(b"#include").is_some_and(|rest| rest.first().is_some_and(u8::is_ascii_whitespace))
        {
            return Err(Error::program(self.span(self.at, self.at + 1), "`#` can only start `#include FILE`")
                .note("comments start with `//` in today's Stan"));
        }
        self.at += "#include".len();
        self.skip(|byte| byte.is_ascii_whitespace());
        let start = self.at;
        let span = if let [open @ (b'"' | b'<'), ..] = self.rest() {
            self.quoted(if *open == b'<' { b'>' } else { b'"' })?;
            self.span(start + 1, self.at - 1)
        } else {
            self.skip(|byte| !byte.is_ascii_whitespace());
            self.span(start, self.at)
        };
        Ok(Token { kind: Kind::Include, span })
    }

    fn stray_character(&self) -> Error {
        let character = self.text[self.at..].chars().next().unwrap_or_default();
        let shown = match character {
            '!'..='~' => format!("`{character}`"),
            _ => format!("`{}` (U+{:04X})", character.escape_debug(), u32::from(character)),
        };
        let error = Error::program(self.span(self.at, self.at + character.len_utf8()), format!("unexpected {shown}"));
        match character {
            '_' | '.' => error.note("a name starts with a letter, and goes on with letters, digits and underscores"),
            '&' => error.note("logical and is written `&&`"),
            '\u{80}'.. => error.note("outside comments and strings, Stan has only ASCII characters"),
            _ => error,
        }
    }
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn symbol_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'%', b'/', b'%', ..] | [b'.', b'*' | b'/', b'=', ..] => Some(3),
        [b'.', b'*' | b'/' | b'^', ..] | [b'|', b'|', ..] | [b'&', b'&', ..] => Some(2),
        [b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'/', b'=', ..] => Some(2),
        [first, ..] if b"(){};,[]=+-*/<>|?:!^'%\\~".contains(first) => Some(1),
        _ => None,
    }
}
