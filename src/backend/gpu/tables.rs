//! Lays a model's tables out in read-only buffers, called pages, none larger than one binding.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::layout::{BINDINGS, widen};
use super::plan::{Arithmetic, Number};
use super::{Limits, beyond};
use crate::error::Result;
use crate::ir::{MemoryId, Program, walk};

/// How numbers become words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Int,
    /// The nearest `f32`.
    High,
    /// What the nearest `f32` leaves out.
    Low,
}

impl Part {
    /// The words that make a number of this type.
    pub fn of(number: Number) -> &'static [Self] {
        match number {
            Number::Int => &[Self::Int],
            Number::Single => &[Self::High],
            Number::Wide => &[Self::High, Self::Low],
        }
    }
}

#[derive(Debug)]
pub struct Tables {
    pub page_words: usize,
    /// The words used in each page.
    pub pages: Vec<usize>,
    /// By length and part, so that few need comparing.
    entries: BTreeMap<(usize, Part), Vec<Entry>>,
}

#[derive(Debug)]
struct Entry {
    values: Arc<Vec<f64>>,
    /// Counted as if every page before it were full.
    start: usize,
}

impl Tables {
    /// Equal tables are stored once, whichever programs have them.
    pub fn of(programs: &[(&Program, Arithmetic)], limits: Limits) -> Result<Self> {
        let mut tables = Self { page_words: limits.binding_words(), pages: Vec::new(), entries: BTreeMap::new() };
        for &(program, arithmetic) in programs {
            let mut used = vec![false; program.memories.len()];
            walk(&program.body, &mut |stmt| {
                stmt.place().into_iter().for_each(|place| used[place.memory.index()] = true)
            });
            for id in (0..).map(MemoryId).zip(used).filter_map(|(id, used)| used.then_some(id)) {
                if let Some(table) = program.table(id) {
                    let parts = Part::of(arithmetic.number(program.memory(id).ty));
                    parts.iter().for_each(|&part| tables.add(&table.values, part));
                }
            }
        }
        for (&(length, _), entries) in tables.entries.iter_mut().rev() {
            for entry in entries {
                entry.start = allot(&mut tables.pages, tables.page_words, length.max(1));
            }
        }
        let most_pages = (limits.storage_buffers as usize).saturating_sub(BINDINGS.len() - 1);
        let most_pages = most_pages.min(i32::MAX as usize / tables.page_words);
        if tables.pages.len() > most_pages {
            let megabytes = |words: usize| words as f64 * 4e-6;
            let (needed, allowed) = (megabytes(tables.pages.iter().sum()), megabytes(most_pages * tables.page_words));
            return Err(beyond(format!("the data takes {needed:.1} MB, and this GPU can bind {allowed:.1} MB")));
        }
        Ok(tables)
    }

    /// Where a table of one of the programs starts.
    pub fn start(&self, values: &Arc<Vec<f64>>, part: Part) -> usize {
        self.find(values, part).expect("every table that a program reads was laid out").start
    }

    pub fn longest(&self) -> usize {
        self.entries.last_key_value().map_or(0, |(&(length, _), _)| length)
    }

    /// The words of one page.
    pub fn page(&self, page: usize) -> Vec<u32> {
        let (first, mut words) = (page * self.page_words, vec![0; self.pages[page]]);
        for (&(_, part), entries) in &self.entries {
            for Entry { values, start } in entries {
                let values = values.iter().skip(first.saturating_sub(*start));
                for (word, &value) in words.iter_mut().skip(start.saturating_sub(first)).zip(values) {
                    *word = match part {
                        Part::Int => (value as i32).cast_unsigned(),
                        Part::High => (value as f32).to_bits(),
                        Part::Low => widen(value)[1].to_bits(),
                    };
                }
            }
        }
        words
    }

    fn add(&mut self, values: &Arc<Vec<f64>>, part: Part) {
        if self.find(values, part).is_none() {
            self.entries.entry((values.len(), part)).or_default().push(Entry { values: values.clone(), start: 0 });
        }
    }

    fn find(&self, values: &Arc<Vec<f64>>, part: Part) -> Option<&Entry> {
        let bits = bytemuck::cast_slice::<f64, u64>;
        let is_same = |entry: &&Entry| Arc::ptr_eq(&entry.values, values) || bits(&entry.values) == bits(values);
        self.entries.get(&(values.len(), part))?.iter().find(is_same)
    }
}

/// Takes the first room that there is within one page. Only a table that is longer than a page spans several.
fn allot(pages: &mut Vec<usize>, page_words: usize, words: usize) -> usize {
    if let Some(page) = pages.iter().position(|used| used + words <= page_words) {
        pages[page] += words;
        return page * page_words + pages[page] - words;
    }
    let start = pages.len() * page_words;
    pages.extend((0..words).step_by(page_words).map(|done| page_words.min(words - done)));
    start
}
