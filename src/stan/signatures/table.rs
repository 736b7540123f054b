//! Reads `table.txt`: its names at first use, and an entry's signatures when one of its functions is called.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use super::{Mapping, Pattern, Signature, Slot};
use crate::stan::tree::Type;

static TABLE: LazyLock<Table> = LazyLock::new(|| Table::new(include_str!("table.txt")));

#[derive(Default)]
struct Table {
    /// The positions of each function's entries.
    functions: FxHashMap<String, Vec<usize>>,
    entries: Vec<Entry>,
    named_patterns: FxHashMap<&'static str, &'static str>,
}

#[derive(Default)]
struct Entry {
    lines: Vec<&'static str>,
    signatures: OnceLock<Vec<Signature>>,
}

/// The names of Stan's functions, in order, apart from those that only complex numbers have.
pub fn builtin_names() -> Vec<&'static str> {
    let mut names: Vec<_> = TABLE.functions.keys().map(String::as_str).collect();
    names.sort_unstable();
    names
}

/// Whether `name` is one of [`builtin_names`].
pub fn is_builtin(name: &str) -> bool {
    TABLE.functions.contains_key(name)
}

/// The signatures of one of Stan's functions, or none.
pub(in crate::stan) fn builtin(name: &str) -> impl Iterator<Item = &'static Signature> + use<> {
    let entries = TABLE.functions.get(name).into_iter().flatten().map(|&position| &TABLE.entries[position]);
    entries.flat_map(|entry| entry.signatures.get_or_init(|| entry.lines.iter().map(|line| read(line)).collect()))
}

fn read(line: &'static str) -> Signature {
    let mut reader = Reader { rest: line };
    let signature = reader.signature().filter(|_| reader.rest.is_empty());
    signature.unwrap_or_else(|| unreachable!("a test reads every line of the table, but not `{line}`"))
}

impl Table {
    fn new(text: &'static str) -> Self {
        let mut table = Self::default();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let (Some(signature), Some(entry)) = (line.strip_prefix("  "), table.entries.last_mut()) {
                entry.lines.push(signature);
            } else if let Some((name, pattern)) = line.split_once(" = ") {
                table.named_patterns.insert(name, pattern);
            } else {
                table.add_names(line);
            }
        }
        table
    }

    fn add_names(&mut self, line: &str) {
        if self.entries.last().is_none_or(|entry| !entry.lines.is_empty()) {
            self.entries.push(Entry::default());
        }
        for name in line.split(' ').flat_map(expand) {
            self.functions.entry(name).or_default().push(self.entries.len() - 1);
        }
    }
}

/// The names that `a_{b,c}` stands for.
fn expand(name: &str) -> Vec<String> {
    let Some((before, (options, after))) = name.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?))) else {
        return vec![name.to_owned()];
    };
    let endings = expand(after);
    options.split(',').flat_map(|option| endings.iter().map(move |ending| [before, option, ending].concat())).collect()
}

struct Reader {
    rest: &'static str,
}

impl Reader {
    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn signature(&mut self) -> Option<Signature> {
        let later = self.eat("later ");
        let mapping = if self.eat("elementwise ") { Mapping::SameType } else { Mapping::None };
        let slots = self.list(|reader| Some(Slot { data: reader.eat("data "), pattern: reader.either()? }))?;
        self.eat(" -> ").then_some(Signature { mapping, slots, result: self.either()?, later })
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        self.eat("(").then_some(())?;
        while !self.eat(")") {
            items.push(item(self)?);
            self.eat(", ");
        }
        Some(items)
    }

    fn either(&mut self) -> Option<Pattern> {
        let mut options = vec![self.pattern()?];
        while self.eat(" | ") {
            options.push(self.pattern()?);
        }
        if options.len() == 1 { options.pop() } else { Some(Pattern::Either(options)) }
    }

    fn pattern(&mut self) -> Option<Pattern> {
        let length = self.rest.find(|character: char| !character.is_alphabetic() && character != '_');
        let (word, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        self.rest = rest;
        Some(match word {
            "" if self.eat("...") => Pattern::Rest,
            "T" | "R" => Pattern::Generic { promoted: word == "R" },
            "array" if self.eat("[...] ") => Pattern::Arrays(Box::new(self.pattern()?)),
            "array" => self.array()?,
            "tuple" if self.eat("(...)") => Pattern::RestInTuple,
            "tuple" => Pattern::Exactly(Type::Tuple(self.list(Self::exact_type)?)),
            "function" | "density" => {
                Pattern::Function { signature: Box::new(self.signature()?), density: word == "density" }
            }
            _ => match TABLE.named_patterns.get(word) {
                Some(rest) => Pattern::Named(word, Box::new(Self { rest }.either()?)),
                None => Pattern::Exactly(Type::of_keyword(word)?),
            },
        })
    }

    fn array(&mut self) -> Option<Pattern> {
        let (commas, rest) = self.rest.strip_prefix('[')?.split_once("] ")?;
        self.rest = rest;
        Some(match self.pattern()? {
            Pattern::Exactly(element) => Pattern::Exactly(element.in_arrays(commas.len() + 1)),
            element => (0..=commas.len()).fold(element, |element, _| Pattern::Array(Box::new(element))),
        })
    }

    fn exact_type(&mut self) -> Option<Type> {
        if let Pattern::Exactly(ty) = self.pattern()? { Some(ty) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_a_signature_of_some_function() {
        for name in builtin_names() {
            assert!(name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_'), "{name}");
            assert!(builtin(name).count() > 0, "{name}");
        }
        assert!(TABLE.entries.iter().all(|entry| entry.signatures.get().is_some()));
    }

    #[test]
    fn braces_expand_to_every_combination() {
        assert_eq!(expand("{,a}sin{,h}"), ["sin", "sinh", "asin", "asinh"]);
    }
}
