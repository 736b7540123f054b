//! Reads and writes of memories, wherever they live.
//!
//! Every index is either proved to be in range or clamped, which is what lets kernels run without wgpu's checks.

use super::Writer;
use crate::backend::gpu::plan::{Arithmetic, Home, Number, Space, TINY};
use crate::backend::gpu::tables::{Part, quad_width, stored_words};
use crate::ir::{MemoryId, Place, Role, Table, Value};

/// A position among all the elements of a memory: a constant plus multiples of expressions.
#[derive(Clone, Debug, Default)]
pub struct Element {
    constant: usize,
    terms: Vec<(String, usize)>,
}

impl Element {
    pub fn fixed(constant: usize) -> Self {
        Self { constant, terms: Vec::new() }
    }

    pub fn at(expression: &str) -> Self {
        Self { constant: 0, terms: vec![(expression.to_owned(), 1)] }
    }

    /// The element that has this one in its leading dimensions, and `index` in one more of this capacity.
    pub fn then(mut self, capacity: usize, index: Self) -> Self {
        self.terms.iter_mut().for_each(|(_, factor)| *factor *= capacity);
        self.terms.extend(index.terms);
        Self { constant: self.constant * capacity + index.constant, terms: self.terms }
    }

    /// The index that this element has in a dimension of this stride and capacity.
    pub fn index(&self, stride: usize, capacity: usize) -> Self {
        if self.terms.is_empty() {
            Self::fixed(self.constant / stride % capacity)
        } else {
            Self::at(&format!("(({}) / {stride} % {capacity})", self.address(0, 1)))
        }
    }

    /// The quad that it is in, and its place there, as expressions.
    fn in_quad(&self) -> (Self, String) {
        if self.terms.iter().any(|(_, factor)| factor % 4 != 0) {
            let word = self.address(0, 1);
            return (Self::at(&format!("i32(u32({word}) >> 2u)")), format!("u32({word}) & 3u"));
        }
        let terms = self.terms.iter().map(|(expression, factor)| (expression.clone(), factor / 4)).collect();
        (Self { constant: self.constant / 4, terms }, (self.constant % 4).to_string())
    }

    /// Its first word, in a memory that begins at `start` and has `words` to an element.
    fn address(&self, start: usize, words: usize) -> String {
        let constant = start + self.constant * words;
        let term = |(expression, factor): &(String, usize)| match factor * words {
            1 => expression.clone(),
            factor => format!("{expression} * {factor}"),
        };
        let constant = (constant > 0 || self.terms.is_empty()).then(|| constant.to_string());
        self.terms.iter().map(term).chain(constant).collect::<Vec<_>>().join(" + ")
    }
}

impl Writer<'_> {
    pub(super) fn is_cell(&self, memory: MemoryId) -> bool {
        self.facts.shapes.capacities(memory).is_empty()
    }

    pub(super) fn memory_type(&self, memory: MemoryId) -> String {
        let (name, elements) = (self.facts.numbers.memory(memory).type_name(), self.facts.shapes.elements(memory));
        if self.is_cell(memory) { name.to_owned() } else { format!("array<{name}, {elements}>") }
    }

    pub(super) fn element(&self, place: &Place) -> Element {
        let dimensions = place.indexes.iter().zip(self.facts.shapes.capacities(place.memory));
        dimensions.fold(Element::default(), |outer, (&index, &size)| outer.then(size, self.index(index, size)))
    }

    pub(super) fn index(&self, index: Value, capacity: usize) -> Element {
        let (range, last) = (self.ranges.get(index), capacity as i64 - 1);
        if range.low.clamp(0, last) == range.high.clamp(0, last) {
            Element::fixed(range.low.clamp(0, last) as usize)
        } else if range.low >= 0 && range.high <= last {
            Element::at(&self.int(index))
        } else {
            Element::at(&format!("i32(min(u32({}), {last}))", self.int(index)))
        }
    }

    /// An expression of the memory's own type.
    pub(super) fn load(&self, memory: MemoryId, element: &Element) -> String {
        let number = self.facts.numbers.memory(memory);
        if matches!(self.facts.program.memory(memory).role, Role::Setting { .. }) {
            return Number::Wide.convert(format!("setting({})", element.address(0, 1)), number);
        }
        let words = match (self.plan.homes.get(memory), self.facts.program.table(memory)) {
            (_, Some(table)) => self.table_words(table, number, element),
            (Home::Words(space, words), _) => buffer_words(*space, words.start, number, element),
            _ if self.selects(memory, element) => {
                let (m, at) = (memory.0, element.address(0, 1));
                let choose = |others, k| format!("select({others}, m{m}[{k}], {at} == {k})");
                return (1..self.facts.shapes.elements(memory)).fold(format!("m{m}[0]"), choose);
            }
            _ => return self.variable(memory, element),
        };
        match &words[..] {
            [high, low] => format!("Wide(bitcast<f32>({high}), bitcast<f32>({low}))"),
            _ => format!("bitcast<{}>({})", number.type_name(), words[0]),
        }
    }

    /// Stores an expression of the memory's own type.
    pub(super) fn store(&mut self, memory: MemoryId, element: &Element, value: &str) {
        self.update(memory, element, |_| value.to_owned());
    }

    pub(super) fn add(&mut self, memory: MemoryId, element: &Element, term: &str, term_number: Number) {
        let number = self.facts.numbers.memory(memory);
        self.update(memory, element, |total| number.sum(total, term, term_number));
    }

    fn update(&mut self, memory: MemoryId, element: &Element, change: impl Fn(&str) -> String) {
        let value = change(&self.load(memory, element));
        match self.plan.homes.get(memory) {
            Home::Words(space, words) => {
                match &buffer_words(*space, words.start, self.facts.numbers.memory(memory), element)[..] {
                    [high, low] => {
                        put!(self, "{{ let pair = bitcast<vec2<u32>>({value}); {high} = pair.x; {low} = pair.y; }}");
                    }
                    words => put!(self, "{} = bitcast<u32>({value});", words[0]),
                }
            }
            _ if self.selects(memory, element) => {
                for k in 0..self.facts.shapes.elements(memory) {
                    let old = self.variable(memory, &Element::fixed(k));
                    put!(self, "{old} = select({old}, {}, {} == {k});", change(&old), element.address(0, 1));
                }
            }
            _ => put!(self, "{} = {value};", self.variable(memory, element)),
        }
    }

    fn variable(&self, memory: MemoryId, element: &Element) -> String {
        let m = memory.0;
        if self.is_cell(memory) { format!("m{m}") } else { format!("m{m}[{}]", element.address(0, 1)) }
    }

    /// Whether an element of a private array is picked by comparing its index with each, to keep them in registers.
    fn selects(&self, memory: MemoryId, element: &Element) -> bool {
        !element.terms.is_empty()
            && self.facts.shapes.elements(memory) <= TINY
            && self.facts.numbers.memory(memory) != Number::Wide
            && self.facts.arithmetic != Arithmetic::Wide
    }

    fn table_words(&self, table: &Table, number: Number, element: &Element) -> Vec<String> {
        let page_words = self.tables.page_words;
        let (quad, place) = element.in_quad();
        let word = |&part| match self.tables.start(table, part) {
            _ if table.values.is_empty() => "0u".to_owned(),
            // The call loads the whole quad, and so a driver can share one load between neighbouring elements.
            _ if quad_width(table).is_some() && place.len() == 1 => {
                format!("whole_quad({})[{place}]", self.table_quad(table, part, &quad))
            }
            _ if quad_width(table).is_some() => format!("{}[{place}]", self.table_quad(table, part, &quad)),
            start if table.values.len() > page_words => format!("paged_word({})", element.address(start, 1)),
            start => format!("page{}[{}]", start / page_words, element.address(start % page_words, 1)),
        };
        Part::of(number).iter().map(word).collect()
    }

    /// One of the quads of a matrix.
    pub(super) fn table_quad(&self, table: &Table, part: Part, quad: &Element) -> String {
        let (start, page_words) = (self.tables.start(table, part), self.tables.page_words);
        if stored_words(table) > page_words {
            return format!("paged_quad({})", quad.address(start / 4, 1));
        }
        format!("page{}[{}]", start / page_words, quad.address(start % page_words / 4, 1))
    }
}

/// The words of one element, as places in a buffer.
fn buffer_words(space: Space, start: usize, number: Number, element: &Element) -> Vec<String> {
    let place = |word| {
        let word = element.address(start + word, number.words());
        match space {
            Space::Workgroup => format!("nearby[({word}) * CHAINS + lane]"),
            Space::Chain => format!("scratch[({word}) * CHAINS + chain_scratch]"),
            Space::Slice => format!("scratch[(({word}) * SLICES + slice) * CHAINS + slice_scratch]"),
        }
    };
    (0..number.words()).map(place).collect()
}
