//! Follows the accesses of a short loop that move along an array with its index, as `a[t]` and `a[t - 1]` do.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Binary, Indexes, Loop, MemoryId, Name, Op, Place, Stmt, Value, walk};

/// A longer body hides its loads behind its arithmetic.
const MOST_STATEMENTS: usize = 100;

/// The elements of a memory along one dimension.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub memory: MemoryId,
    pub dimension: usize,
    /// The indexes in the other dimensions.
    others: Indexes,
}

/// What the names of a loop's body are.
pub struct Body {
    /// The ints that are the loop's index plus a constant.
    distances: FxHashMap<Name, i32>,
    defined: FxHashSet<Name>,
}

impl Body {
    /// `None` unless the loop is innermost and short.
    pub fn of(counted: &Loop) -> Option<Self> {
        let mut body = Self { distances: [(counted.index, 0)].into_iter().collect(), defined: FxHashSet::default() };
        let (mut statements, mut is_plain) = (0, true);
        walk(&counted.body, &mut |stmt| {
            statements += 1;
            is_plain &= match stmt {
                Stmt::For(_) | Stmt::While { .. } | Stmt::Grow { .. } => false,
                Stmt::Declare { sizes, .. } => sizes.is_empty(),
                _ => true,
            };
            let Stmt::Let(name, op) = stmt else { return };
            body.defined.insert(*name);
            if let Op::Binary(Binary::Add, Value::Name(x), Value::Int(step)) = op {
                let distance = body.distances.get(x).and_then(|distance| distance.checked_add(*step));
                body.distances
                    .extend(distance.filter(|distance| distance.unsigned_abs() < 1 << 30).map(|at| (*name, at)));
            }
        });
        (is_plain && statements <= MOST_STATEMENTS).then_some(body)
    }

    /// The line that a place moves along, and its distance from the loop's index.
    pub fn locate(&self, place: &Place) -> Option<(Line, i32)> {
        let distance = |index: &Value| self.distances.get(&index.name()?).copied();
        let dimension = place.indexes.iter().position(|index| distance(index).is_some())?;
        let mut others = place.indexes.clone();
        let distance = distance(&others.remove(dimension))?;
        let moves = |name: Name| self.defined.contains(&name) || self.distances.contains_key(&name);
        let line = Line { memory: place.memory, dimension, others };
        (!line.others.iter().filter_map(|index| index.name()).any(moves)).then_some((line, distance))
    }
}

impl Line {
    /// Whether another line could have an element of this one.
    pub fn may_cross(&self, other: &Self) -> bool {
        let differs = |(x, y): (&Value, &Value)| x.int().zip(y.int()).is_some_and(|(x, y)| x != y);
        let is_parallel = self.dimension == other.dimension && self.others.iter().zip(&other.others).any(differs);
        self.memory == other.memory && self != other && !is_parallel
    }

    pub fn place(&self, index: Value) -> Place {
        let mut indexes = self.others.clone();
        indexes.insert(self.dimension, index);
        Place { memory: self.memory, indexes }
    }
}
