//! Stan's JSON format, read through serde with no tree of values in between.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::array::{Array, Builder};
use crate::error::{Error, Result};

pub const FORMAT: &str = r#"Stan JSON is one object that maps names to values, such as {"N": 2, "y": [0.5, 1.5]}"#;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// One variable of a file, not yet parsed.
#[derive(Clone, Debug)]
pub struct Member {
    file: Arc<File>,
    name: String,
    range: Range<usize>,
}

struct File {
    origin: String,
    text: String,
}

impl fmt::Debug for File {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.origin)
    }
}

impl Member {
    pub fn origin(&self) -> &str {
        &self.file.origin
    }

    pub fn is_in_file_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.file, &other.file)
    }

    pub fn parse(&self) -> Result<Array> {
        parse(&self.name, &self.file.text[self.range.clone()])
            .map_err(|error| error.note(format!("in {}", self.origin())))
    }
}

/// Splits a file into its variables, in its order.
pub fn members(origin: &str, mut text: String) -> Result<Vec<(String, Member)>> {
    if let Cow::Owned(quoted) = quote_words(&text) {
        text = quoted;
    }
    let file = Arc::new(File { origin: origin.to_owned(), text });
    let text = file.text.trim_start_matches(BYTE_ORDER_MARK);
    if !text.trim_start().starts_with('{') {
        let fault = if text.trim().is_empty() { "is empty" } else { "does not hold a JSON object" };
        return Err(Error::data(format!("{origin} {fault}")).note(FORMAT));
    }
    let mut reader = serde_json::Deserializer::from_str(text);
    let members = reader.deserialize_map(Members).and_then(|members| reader.end().map(|()| members));
    let members = members.map_err(|error| syntax_error(origin, text, &error))?;
    let member = |(name, value): (String, &RawValue)| {
        let start = value.get().as_ptr().addr() - file.text.as_ptr().addr();
        (name.clone(), Member { file: Arc::clone(&file), name, range: start..start + value.get().len() })
    };
    Ok(members.into_iter().map(member).collect())
}

/// Parses a value that stands alone.
pub fn value(name: &str, text: &str) -> Result<Array> {
    parse(name, &quote_words(text.trim_start_matches(BYTE_ORDER_MARK)))
}

fn parse(name: &str, text: &str) -> Result<Array> {
    let mut builder = Builder::new(name);
    let mut reader = serde_json::Deserializer::from_str(text);
    match Element(&mut builder).deserialize(&mut reader).and_then(|()| reader.end()) {
        Ok(()) => Ok(builder.finish()),
        Err(error) if error.is_data() => Err(Error::data(cause(&error))),
        Err(error) => Err(Error::data(format!("cannot read `{}`: {}", builder.here(), cause(&error)))),
    }
}

/// serde_json's message, without the place that it appends.
fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.trim_end_matches(&format!(" at line {} column {}", error.line(), error.column())).to_owned()
}

/// Quotes the text at fault, since a file is often one long line.
fn syntax_error(origin: &str, text: &str, error: &serde_json::Error) -> Error {
    const CONTEXT: usize = 24;
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let from = line.floor_char_boundary(error.column().saturating_sub(CONTEXT));
    let near = line[from..line.ceil_char_boundary(error.column() + CONTEXT)].trim().replace(char::is_control, " ");
    let invalid = Error::data(format!("{origin} is not valid JSON at line {}: {}", error.line(), cause(error)));
    if near.is_empty() { invalid } else { invalid.note(format!("near `{near}`")) }
}

/// Quotes the bare words for infinities, NaN and R's missing value, which JSON itself does not have.
fn quote_words(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let find = |from: usize, wanted: fn(u8) -> bool| {
        bytes.get(from..).and_then(|rest| rest.iter().position(|&byte| wanted(byte))).map(|offset| from + offset)
    };
    let (mut quoted, mut copied, mut next) = (String::new(), 0, 0);
    while let Some(at) = find(next, |byte| matches!(byte, b'"' | b'N' | b'n' | b'I' | b'i')) {
        if bytes[at] == b'"' {
            next = at + 1;
            while bytes.get(next).is_some_and(|&byte| byte != b'"') {
                next += if bytes[next] == b'\\' { 2 } else { 1 };
            }
            next += 1;
            continue;
        }
        next = find(at, |byte| !byte.is_ascii_alphabetic()).unwrap_or(bytes.len());
        let start = at - usize::from(text[..at].ends_with(['-', '+']));
        let word = &text[start..next];
        if word == "NA" || non_finite(word).is_some() {
            quoted.extend([&text[copied..start], "\"", word, "\""]);
            copied = next;
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(quoted + &text[copied..]) }
}

/// `NaN`, `Inf` or `Infinity`, in any case and with any sign.
fn non_finite(word: &str) -> Option<f64> {
    word.parse().ok().filter(|_| !word.contains(|letter: char| letter.is_ascii_digit()))
}

/// The members of an object, with any repeats.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// The next element of an array that is being built.
struct Element<'a>(&'a mut Builder);

impl Element<'_> {
    fn refuse<E: de::Error>(&self, fault: impl fmt::Display) -> Result<(), E> {
        Err(E::custom(format_args!("`{}` {fault}", self.0.here())))
    }
}

impl<'de> DeserializeSeed<'de> for Element<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Element<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a number, a list or a tuple")
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        self.0.number(number).map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.visit_f64(number as f64)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        match non_finite(text) {
            Some(number) => self.visit_f64(number),
            None if text == "NA" => self.refuse("is NA, but Stan has no missing values"),
            None => self.refuse(format_args!("is the text {:?}, not a number", &text[..text.ceil_char_boundary(40)])),
        }
    }

    fn visit_bool<E: de::Error>(self, truth: bool) -> Result<(), E> {
        self.refuse(format_args!("is {truth}, but Stan has no truth values: write {}", u8::from(truth)))
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.refuse("is null, but Stan has no missing values")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        self.0.open().map_err(de::Error::custom)?;
        while list.next_element_seed(Element(self.0))?.is_some() {}
        self.0.close().map_err(de::Error::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        const KEYS: &str = r#"a tuple has each of the keys "1", "2", ... once"#;
        let mut members = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            let Ok(number) = key.parse::<usize>() else {
                return self.refuse(format_args!("has the key {key:?}, but {KEYS}"));
            };
            let mut member = Builder::new(&format!("{}.{number}", self.0.here()));
            map.next_value_seed(Element(&mut member))?;
            members.push((number, member.finish()));
        }
        members.sort_by_key(|&(number, _)| number);
        if !members.iter().map(|&(number, _)| number).eq(1..=members.len()) {
            return self.refuse(format_args!("has a key missing or repeated, but {KEYS}"));
        }
        self.0.tuple(members.into_iter().map(|(_, member)| member).collect()).map_err(de::Error::custom)
    }
}
