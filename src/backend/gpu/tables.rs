//! Lays a model's tables out in read-only buffers, called pages, none larger than one binding.
//!
//! Matrices have pages of their own, of *quads*: each row is filled out to fours, so that one load brings four numbers.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::layout::{BINDINGS, widen};
use super::plan::{Arithmetic, Number};
use super::{Limits, beyond};
use crate::error::Result;
use crate::ir::{MemoryId, Program, Table, walk};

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

    fn word(self, value: f64) -> u32 {
        match self {
            Self::Int => (value as i32).cast_unsigned(),
            Self::High => (value as f32).to_bits(),
            Self::Low => widen(value)[1].to_bits(),
        }
    }
}

#[derive(Debug)]
pub struct Tables {
    pub page_words: usize,
    pub pages: Vec<Page>,
    /// By length and part, so that few need comparing.
    entries: BTreeMap<(usize, Part), Vec<Entry>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Page {
    /// Those that are used.
    pub words: usize,
    pub has_quads: bool,
}

#[derive(Debug)]
struct Entry {
    values: Arc<Vec<f64>>,
    /// The numbers of a row, if the table is in quads.
    width: Option<usize>,
    /// Counted as if every page before it were full.
    start: usize,
}

/// The numbers of a row, if a table goes in quads.
pub fn quad_width(table: &Table) -> Option<usize> {
    table.sizes.last().copied().filter(|&width| width >= 3 && table.sizes.len() >= 2)
}

/// A table's sizes as it is stored.
pub fn padded_sizes(table: &Table) -> Vec<usize> {
    let mut sizes = table.sizes.clone();
    if let Some((last, width)) = sizes.last_mut().zip(quad_width(table)) {
        *last = width.next_multiple_of(4);
    }
    sizes
}

pub fn stored_words(table: &Table) -> usize {
    padded_sizes(table).iter().product()
}

impl Tables {
    /// Equal tables are stored once, whichever programs have them.
    pub fn of(programs: &[(&Program, Arithmetic)], limits: Limits) -> Result<Self> {
        let mut tables =
            Self { page_words: limits.binding_words() / 4 * 4, pages: Vec::new(), entries: BTreeMap::new() };
        for &(program, arithmetic) in programs {
            let mut used = vec![false; program.memories.len()];
            walk(&program.body, &mut |stmt| {
                stmt.place().into_iter().for_each(|place| used[place.memory.index()] = true)
            });
            for id in (0..).map(MemoryId).zip(used).filter_map(|(id, used)| used.then_some(id)) {
                if let Some(table) = program.table(id) {
                    let parts = Part::of(arithmetic.number(program.memory(id).ty));
                    parts.iter().for_each(|&part| tables.add(table, part));
                }
            }
        }
        for (&(length, _), entries) in tables.entries.iter_mut().rev() {
            for entry in entries {
                entry.start = allot(&mut tables.pages, tables.page_words, length.max(1), entry.width.is_some());
            }
        }
        let most_pages = most_pages(limits).min(i32::MAX as usize / tables.page_words);
        if tables.pages.len() > most_pages {
            let megabytes = |words: usize| words as f64 * 4e-6;
            let needed = megabytes(tables.pages.iter().map(|page| page.words).sum());
            let allowed = megabytes(most_pages * tables.page_words);
            return Err(beyond(format!("the data takes {needed:.1} MB, and this GPU can bind {allowed:.1} MB")));
        }
        Ok(tables)
    }

    /// Where a table of one of the programs starts.
    pub fn start(&self, table: &Table, part: Part) -> usize {
        self.find(table, part).expect("every table that a program reads was laid out").start
    }

    /// The binding after the pages.
    pub fn next_binding(&self) -> usize {
        BINDINGS.len() + self.pages.len()
    }

    pub fn leave_a_binding(&self, limits: Limits) -> bool {
        self.pages.len() < most_pages(limits)
    }

    pub fn longest(&self) -> usize {
        self.entries.last_key_value().map_or(0, |(&(length, _), _)| length)
    }

    /// The words of one page.
    pub fn page(&self, page: usize) -> Vec<u32> {
        let (first, mut words) = (page * self.page_words, vec![0; self.pages[page].words]);
        for (&(_, part), entries) in &self.entries {
            for Entry { values, width, start } in entries {
                let starts = (*start..).step_by(width.map_or(1, |width| width.next_multiple_of(4)));
                for (row, start) in values.chunks(width.unwrap_or(usize::MAX)).zip(starts) {
                    let row = row.iter().skip(first.saturating_sub(start));
                    let places = words.iter_mut().skip(start.saturating_sub(first));
                    places.zip(row).for_each(|(word, &value)| *word = part.word(value));
                }
            }
        }
        words
    }

    fn add(&mut self, table: &Table, part: Part) {
        if self.find(table, part).is_none() {
            let entry = Entry { values: table.values.clone(), width: quad_width(table), start: 0 };
            self.entries.entry((stored_words(table), part)).or_default().push(entry);
        }
    }

    fn find(&self, table: &Table, part: Part) -> Option<&Entry> {
        let bits = bytemuck::cast_slice::<f64, u64>;
        let is_same = |entry: &&Entry| {
            entry.width == quad_width(table)
                && (Arc::ptr_eq(&entry.values, &table.values) || bits(&entry.values) == bits(&table.values))
        };
        self.entries.get(&(stored_words(table), part))?.iter().find(is_same)
    }
}

fn most_pages(limits: Limits) -> usize {
    (limits.storage_buffers as usize).saturating_sub(BINDINGS.len() - 1)
}

/// Takes the first room that there is within one page. Only a table that is longer than a page spans several.
fn allot(pages: &mut Vec<Page>, page_words: usize, words: usize, has_quads: bool) -> usize {
    let words = if has_quads { words.next_multiple_of(4) } else { words };
    if let Some(page) = pages.iter().position(|page| page.has_quads == has_quads && page.words + words <= page_words) {
        pages[page].words += words;
        return page * page_words + pages[page].words - words;
    }
    let start = pages.len() * page_words;
    pages.extend((0..words).step_by(page_words).map(|done| Page { words: page_words.min(words - done), has_quads }));
    start
}
