//! A Stan value during lowering: a scalar's name, or a function from an array's indexes to its elements.

use std::rc::Rc;

use crate::ir::{Binary, Builder, Indexes, MemoryId, Place, Type, Unary, Value};
use crate::stan::tree;

#[derive(Clone)]
pub enum Val {
    Scalar(Value),
    Array(Array),
    /// An array of tuples is a tuple of arrays, which all start with that array's dimensions.
    Tuple(Vec<Val>),
}

/// A Stan array, vector or matrix, or with no dimensions the place of a scalar.
///
/// Reaching an element costs no more than some index arithmetic and a load, so an array can be sliced, transposed or
/// read many times with no copy. Whatever computes its elements puts them in a memory, which fusion later removes.
#[derive(Clone)]
pub struct Array {
    pub ty: Type,
    pub sizes: Indexes,
    pub element: Rc<Locate>,
    /// The memories behind it that an assignment may change.
    pub changeable: Vec<MemoryId>,
}

type Locate = dyn Fn(&mut Builder, &[Value]) -> Element;

pub enum Element {
    Value(Value),
    Place(Place),
}

/// A value with its Stan type, which tells a vector from a row vector or an array.
#[derive(Clone)]
pub struct Typed {
    pub ty: tree::Type,
    pub val: Val,
}

impl Typed {
    pub fn int(value: Value) -> Self {
        Self { ty: tree::Type::Int, val: Val::Scalar(value) }
    }
}

/// The type of the scalars in a Stan type that holds no tuple.
pub fn scalar_type(ty: &tree::Type) -> Type {
    if *ty.element() == tree::Type::Int { Type::Int } else { Type::Real }
}

pub fn to_real(builder: &mut Builder, value: Value) -> Value {
    if builder.type_of(value) == Type::Int { builder.unary(Unary::ToReal, value) } else { value }
}

pub fn plus(builder: &mut Builder, value: Value, constant: i32) -> Value {
    builder.binary(Binary::Add, value, Value::Int(constant))
}

pub fn product(builder: &mut Builder, sizes: &[Value]) -> Value {
    sizes.iter().fold(Value::Int(1), |product, &size| builder.binary(Binary::Multiply, product, size))
}

/// An element's position when the last index runs fastest.
pub fn flatten(builder: &mut Builder, indexes: &[Value], sizes: &[Value]) -> Value {
    let Some((&first, rest)) = indexes.split_first() else { return Value::Int(0) };
    rest.iter().zip(&sizes[1..]).fold(first, |outer, (&index, &size)| {
        let start = builder.binary(Binary::Multiply, outer, size);
        builder.binary(Binary::Add, start, index)
    })
}

/// The inverse of [`flatten`].
pub fn unflatten(builder: &mut Builder, mut position: Value, sizes: &[Value]) -> Indexes {
    let mut indexes: Indexes = sizes.into();
    for index in indexes.iter_mut().skip(1).rev() {
        let size = *index;
        *index = builder.binary(Binary::Remainder, position, size);
        position = builder.binary(Binary::Quotient, position, size);
    }
    if let Some(first) = indexes.first_mut() {
        *first = position;
    }
    indexes
}

impl Array {
    pub fn of_memory(memory: MemoryId, ty: Type, sizes: &[Value]) -> Self {
        let element = move |_: &mut Builder, indexes: &[Value]| Element::Place(Place::new(memory, indexes));
        Self { ty, sizes: sizes.into(), element: Rc::new(element), changeable: Vec::new() }
    }

    /// An array whose elements come from the `sources` with no computation.
    pub fn computed<'a>(
        ty: Type,
        sizes: &[Value],
        sources: impl IntoIterator<Item = &'a Array>,
        element: impl Fn(&mut Builder, &[Value]) -> Value + 'static,
    ) -> Self {
        let changeable = sources.into_iter().flat_map(|source| source.changeable.iter().copied()).collect();
        let element = move |builder: &mut Builder, indexes: &[Value]| Element::Value(element(builder, indexes));
        Self { ty, sizes: sizes.into(), element: Rc::new(element), changeable }
    }

    /// The same elements, under other indexes.
    pub fn view(&self, sizes: &[Value], locate: impl Fn(&mut Builder, &[Value]) -> Indexes + 'static) -> Self {
        let source = self.element.clone();
        let element = move |builder: &mut Builder, indexes: &[Value]| {
            let indexes = locate(builder, indexes);
            source(builder, &indexes)
        };
        Self { ty: self.ty, sizes: sizes.into(), element: Rc::new(element), changeable: self.changeable.clone() }
    }

    /// Each element through a conversion that costs next to nothing.
    pub fn converted(&self, op: Unary) -> Self {
        let source = self.clone();
        Self::computed(op.result(self.ty), &self.sizes, [self], move |builder, indexes| {
            let element = source.get(builder, indexes);
            builder.unary(op, element)
        })
    }

    /// With its last two dimensions exchanged.
    pub fn transposed(&self) -> Self {
        let exchange = |values: &[Value]| {
            let mut values: Indexes = values.into();
            let rank = values.len();
            values.swap(rank - 2, rank - 1);
            values
        };
        self.view(&exchange(&self.sizes), move |_, indexes| exchange(indexes))
    }

    /// The same elements in the same order, the last index running fastest, with other sizes.
    pub fn reshaped(&self, sizes: &[Value]) -> Self {
        if self.sizes[..] == *sizes {
            return self.clone();
        }
        let (old, new) = (self.sizes.clone(), Indexes::from(sizes));
        self.view(sizes, move |builder, indexes| {
            let position = flatten(builder, indexes, &new);
            unflatten(builder, position, &old)
        })
    }

    /// What the first indexes leave.
    pub fn part(&self, leading: &[Value]) -> Self {
        let prefix: Indexes = leading.into();
        self.view(&self.sizes[leading.len()..], move |_, rest| prefix.iter().chain(rest).copied().collect())
    }

    pub fn get(&self, builder: &mut Builder, indexes: &[Value]) -> Value {
        match (self.element)(builder, indexes) {
            Element::Value(value) => value,
            Element::Place(place) => builder.load(place),
        }
    }

    /// Where an element of a variable, or of a view of one, is kept.
    pub fn place(&self, builder: &mut Builder, indexes: &[Value]) -> Place {
        match (self.element)(builder, indexes) {
            Element::Place(place) => place,
            Element::Value(_) => unreachable!("the checker lets only variables be assigned"),
        }
    }
}

impl Val {
    /// # Panics
    /// If the checker has let through something that is not a scalar.
    pub fn scalar(&self) -> Value {
        if let Self::Scalar(value) = self { *value } else { unreachable!("a scalar is expected") }
    }

    /// A scalar is an array with no dimensions.
    pub fn array(&self, builder: &Builder) -> Array {
        match *self {
            Self::Scalar(value) => Array::computed(builder.type_of(value), &[], [], move |_, _| value),
            Self::Array(ref array) => array.clone(),
            Self::Tuple(_) => unreachable!("numbers are expected"),
        }
    }

    pub fn members(&self) -> &[Val] {
        if let Self::Tuple(members) = self { members } else { std::slice::from_ref(self) }
    }

    /// Of a tuple, those of its first member.
    pub fn sizes(&self) -> &[Value] {
        match self {
            Self::Scalar(_) => &[],
            Self::Array(array) => &array.sizes,
            Self::Tuple(members) => members[0].sizes(),
        }
    }

    /// The scalars and arrays in it, through all tuples.
    pub fn leaves(&self, builder: &Builder) -> Vec<Array> {
        match self {
            Self::Tuple(members) => members.iter().flat_map(|member| member.leaves(builder)).collect(),
            leaf => vec![leaf.array(builder)],
        }
    }

    /// The same tuples around other leaves.
    pub fn with_leaves(&self, leaves: &mut impl Iterator<Item = Array>) -> Self {
        match self {
            Self::Tuple(members) => Self::Tuple(members.iter().map(|member| member.with_leaves(leaves)).collect()),
            _ => Self::Array(leaves.next().expect("there is one for each leaf")),
        }
    }

    pub fn map(&self, builder: &mut Builder, mut change: impl FnMut(&mut Builder, Array) -> Array) -> Self {
        let leaves: Vec<_> = self.leaves(builder).into_iter().map(|leaf| change(builder, leaf)).collect();
        self.with_leaves(&mut leaves.into_iter())
    }

    /// With its scalars loaded now.
    pub fn read(self, builder: &mut Builder) -> Self {
        match self {
            Self::Array(array) if array.sizes.is_empty() => Self::Scalar(array.get(builder, &[])),
            Self::Tuple(members) => Self::Tuple(members.into_iter().map(|member| member.read(builder)).collect()),
            other => other,
        }
    }

    /// What the first indexes leave.
    pub fn part(&self, builder: &mut Builder, leading: &[Value]) -> Self {
        self.map(builder, |_, leaf| leaf.part(leading)).read(builder)
    }

    /// With ints as reals wherever the type has reals.
    pub fn promoted(self, builder: &mut Builder, ty: &tree::Type) -> Self {
        match (self, ty.element()) {
            (Self::Tuple(members), tree::Type::Tuple(types)) => {
                Self::Tuple(members.into_iter().zip(types).map(|(member, ty)| member.promoted(builder, ty)).collect())
            }
            (unchanged, tree::Type::Int) => unchanged,
            (Self::Scalar(value), _) => Self::Scalar(to_real(builder, value)),
            (Self::Array(array), _) if array.ty == Type::Int => Self::Array(array.converted(Unary::ToReal)),
            (unchanged, _) => unchanged,
        }
    }

    /// A value of this type with no elements but its scalars, for where every chain has already failed.
    pub fn placeholder(ty: &tree::Type, outer_rank: usize) -> Self {
        let rank = outer_rank + ty.rank();
        let zero = Value::of(scalar_type(ty), 0.0);
        match ty.element() {
            tree::Type::Tuple(members) => Self::Tuple(members.iter().map(|ty| Self::placeholder(ty, rank)).collect()),
            _ if rank == 0 => Self::Scalar(zero),
            _ => Self::Array(Array::computed(scalar_type(ty), &vec![Value::Int(0); rank], [], move |_, _| zero)),
        }
    }
}
