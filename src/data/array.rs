//! A value as it was given, before it is held against a declaration.

use std::fmt::Write;
use std::sync::Arc;

/// Numbers or tuples, in rectangular nested lists. The last index runs fastest.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub sizes: Vec<usize>,
    pub elements: Elements,
}

#[derive(Clone, Debug)]
pub enum Elements {
    Numbers(Arc<Vec<f64>>),
    /// The members of each tuple. There is at least one tuple.
    Tuples(Vec<Vec<Array>>),
}

impl Array {
    pub fn scalar(number: f64) -> Self {
        Self { sizes: Vec::new(), elements: Elements::Numbers(Arc::new(vec![number])) }
    }
}

impl PartialEq for Elements {
    fn eq(&self, other: &Self) -> bool {
        let same = |(x, y): (&f64, &f64)| x == y || (x.is_nan() && y.is_nan());
        match (self, other) {
            (Self::Numbers(mine), Self::Numbers(its)) => mine.len() == its.len() && mine.iter().zip(&**its).all(same),
            (Self::Tuples(mine), Self::Tuples(its)) => mine == its,
            _ => false,
        }
    }
}

/// Stan's name for the element at a zero-based position, with the last index running fastest: `line[1,3]`.
pub fn element_name(name: &str, sizes: &[usize], mut position: usize) -> String {
    let mut indexes = vec![0; sizes.len()];
    for (index, size) in indexes.iter_mut().zip(sizes).rev() {
        (*index, position) = (position % size, position / size);
    }
    indexed_name(name, &indexes)
}

fn indexed_name(name: &str, indexes: &[usize]) -> String {
    let mut text = name.to_owned();
    for (depth, index) in indexes.iter().enumerate() {
        write!(text, "{}{}", if depth == 0 { '[' } else { ',' }, index + 1).expect("a string takes any text");
    }
    if !indexes.is_empty() {
        text.push(']');
    }
    text
}

/// Collects nested lists element by element, and says where they stop being rectangular.
#[derive(Default)]
pub struct Builder {
    name: String,
    /// For each open list, the number of its elements that are complete.
    open: Vec<usize>,
    /// For each depth at which a list has opened, the length of the first that closed.
    sizes: Vec<Option<usize>>,
    numbers: Vec<f64>,
    tuples: Vec<Vec<Array>>,
}

impl Builder {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// The name of the element that comes next.
    pub fn here(&self) -> String {
        indexed_name(&self.name, &self.open)
    }

    pub fn open(&mut self) -> Result<(), String> {
        if self.open.len() == self.sizes.len() {
            if !(self.numbers.is_empty() && self.tuples.is_empty()) {
                return Err(self.unlike("a list"));
            }
            self.sizes.push(None);
        }
        self.open.push(0);
        Ok(())
    }

    pub fn close(&mut self) -> Result<(), String> {
        let length = self.open.pop().expect("a list is open");
        let expected = *self.sizes[self.open.len()].get_or_insert(length);
        if length != expected {
            let (here, first) = (self.here(), self.first());
            return Err(format!("`{here}` has length {length}, but `{first}` has length {expected}"));
        }
        self.advance();
        Ok(())
    }

    pub fn number(&mut self, number: f64) -> Result<(), String> {
        if self.open.len() != self.sizes.len() || !self.tuples.is_empty() {
            return Err(self.unlike("a number"));
        }
        self.numbers.push(number);
        self.advance();
        Ok(())
    }

    pub fn tuple(&mut self, members: Vec<Array>) -> Result<(), String> {
        if self.open.len() != self.sizes.len() || !self.numbers.is_empty() {
            return Err(self.unlike("a tuple"));
        }
        self.tuples.push(members);
        self.advance();
        Ok(())
    }

    pub fn finish(mut self) -> Array {
        self.numbers.shrink_to_fit();
        let elements =
            if self.tuples.is_empty() { Elements::Numbers(self.numbers.into()) } else { Elements::Tuples(self.tuples) };
        Array { sizes: self.sizes.into_iter().flatten().collect(), elements }
    }

    fn advance(&mut self) {
        if let Some(complete) = self.open.last_mut() {
            *complete += 1;
        }
    }

    /// The name of the first element at this depth.
    fn first(&self) -> String {
        indexed_name(&self.name, &vec![0; self.open.len()])
    }

    #[cold]
    fn unlike(&self, found: &str) -> String {
        let expected = match (self.open.len() < self.sizes.len(), self.tuples.is_empty()) {
            (true, _) => "a list",
            (false, true) => "a number",
            (false, false) => "a tuple",
        };
        format!("`{}` is {found}, but `{}` is {expected}", self.here(), self.first())
    }
}

/// What can be given to [`Data::with`](super::Data::with): numbers, truth values, and nested lists of them.
pub trait Values {
    #[doc(hidden)]
    fn write(&self, builder: &mut Builder) -> Result<(), String>;
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Values for $ty {
            fn write(&self, builder: &mut Builder) -> Result<(), String> {
                builder.number(*self as f64)
            }
        }
    )*};
}

numbers!(f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

impl Values for bool {
    fn write(&self, builder: &mut Builder) -> Result<(), String> {
        builder.number(f64::from(*self))
    }
}

impl<T: Values> Values for [T] {
    fn write(&self, builder: &mut Builder) -> Result<(), String> {
        builder.open()?;
        self.iter().try_for_each(|element| element.write(builder))?;
        builder.close()
    }
}

impl<T: Values, const N: usize> Values for [T; N] {
    fn write(&self, builder: &mut Builder) -> Result<(), String> {
        self.as_slice().write(builder)
    }
}

impl<T: Values> Values for Vec<T> {
    fn write(&self, builder: &mut Builder) -> Result<(), String> {
        self.as_slice().write(builder)
    }
}

impl<T: Values + ?Sized> Values for &T {
    fn write(&self, builder: &mut Builder) -> Result<(), String> {
        (**self).write(builder)
    }
}
