//! The built-ins that only rearrange or measure a container.

use super::indexing::{Selection, select};
use super::lowerer::Lowerer;
use super::value::{Array, Typed, Val, plus, product};
use crate::error::Result;
use crate::ir::{self, Binary, Builder, Indexes, Value};
use crate::stan::tree::Type;

const ZERO: Value = Value::Int(0);
const ONE: Value = Value::Int(1);
const ARGUMENT: &str = "the argument";

pub fn provides(name: &str) -> bool {
    let names = "size num_elements rows cols dims rep_array rep_vector rep_row_vector rep_matrix to_vector \
        to_row_vector to_array_1d to_array_2d to_matrix transpose reverse head tail segment block sub_col sub_row row \
        col diagonal diag_matrix append_row append_col append_array";
    names.split(' ').any(|provided| provided == name)
}

/// Copies of an array along new leading dimensions.
fn repeated(array: &Array, counts: &[Value]) -> Array {
    let leading = counts.len();
    array.view(&[counts, &array.sizes].concat(), move |_, indexes| indexes[leading..].into())
}

impl Lowerer<'_> {
    pub fn view(&mut self, name: &str, arguments: &[Typed]) -> Result<Option<Val>> {
        let Some((first, rest)) = arguments.split_first().filter(|_| provides(name)) else { return Ok(None) };
        if let ("append_row" | "append_col" | "append_array", [second]) = (name, rest) {
            return self.append(name, first, second).map(Some);
        }
        let ints: Vec<Value> = rest.iter().map(|argument| argument.val.scalar()).collect();
        Ok(Some(match name {
            "size" | "num_elements" | "rows" | "cols" | "dims" => self.measure(name, first),
            _ if name.starts_with("rep_") => self.repeat_value(name, first, &ints),
            "to_vector" | "to_row_vector" | "to_array_1d" => self.by_columns(first),
            "to_matrix" | "to_array_2d" if ints.is_empty() => Val::Array(self.as_matrix(first)),
            "to_matrix" => self.refill(first, &ints)?,
            "transpose" if first.ty == Type::Matrix => Val::Array(first.val.array(&self.builder).transposed()),
            "transpose" => first.val.clone(),
            "reverse" => first.val.map(&mut self.builder, |builder, leaf| {
                let last = plus(builder, leaf.sizes[0], -1);
                leaf.view(&leaf.sizes, move |builder, indexes| {
                    [builder.binary(Binary::Subtract, last, indexes[0])].iter().chain(&indexes[1..]).copied().collect()
                })
            }),
            "diagonal" => {
                let matrix = first.val.array(&self.builder);
                let size = self.builder.binary(Binary::Min, matrix.sizes[0], matrix.sizes[1]);
                Val::Array(matrix.view(&[size], |_, index| [index[0]; 2].into()))
            }
            "diag_matrix" => {
                let vector = first.val.array(&self.builder);
                let element = vector.clone();
                Val::Array(Array::computed(vector.ty, &[vector.sizes[0]; 2], [&vector], move |builder, at| {
                    let (on_diagonal, value) =
                        (builder.binary(Binary::Equal, at[0], at[1]), element.get(builder, &at[..1]));
                    builder.select(on_diagonal, value, Value::real(0.0))
                }))
            }
            _ => self.slice(name, &first.val, &ints),
        }))
    }

    fn measure(&mut self, name: &str, container: &Typed) -> Val {
        let sizes = &container.val.sizes()[..container.ty.rank()];
        Val::Scalar(match name {
            "dims" => return self.ints(sizes),
            "rows" | "cols" => self.as_matrix(container).sizes[usize::from(name == "cols")],
            "size" if matches!(container.ty, Type::Array(_)) => sizes[0],
            _ => container.val.leaves(&self.builder).iter().fold(ZERO, |total, leaf| {
                let count = product(&mut self.builder, &leaf.sizes);
                self.builder.binary(Binary::Add, total, count)
            }),
        })
    }

    fn repeat_value(&mut self, name: &str, value: &Typed, counts: &[Value]) -> Val {
        counts.iter().for_each(|&count| self.check_size("a size", count));
        let as_columns = name == "rep_matrix" && value.ty == Type::Vector;
        value.val.map(&mut self.builder, |_, leaf| {
            if as_columns { repeated(&leaf, counts).transposed() } else { repeated(&leaf, counts) }
        })
    }

    fn slice(&mut self, name: &str, val: &Val, ints: &[Value]) -> Val {
        let sizes = val.sizes();
        let selections = match (name, ints) {
            ("head", &[count]) => vec![self.run(ARGUMENT, ONE, count, sizes[0])],
            ("tail", &[count]) => {
                let skipped = self.builder.binary(Binary::Subtract, sizes[0], count);
                let first = plus(&mut self.builder, skipped, 1);
                vec![self.run(ARGUMENT, first, count, sizes[0])]
            }
            ("segment", &[first, count]) => vec![self.run(ARGUMENT, first, count, sizes[0])],
            ("row", &[row]) => vec![self.one(ARGUMENT, row, sizes[0])],
            ("col", &[column]) => vec![Selection::all(sizes[0]), self.one(ARGUMENT, column, sizes[1])],
            ("sub_col", &[row, column, rows]) => {
                vec![self.run(ARGUMENT, row, rows, sizes[0]), self.one(ARGUMENT, column, sizes[1])]
            }
            ("sub_row", &[row, column, columns]) => {
                vec![self.one(ARGUMENT, row, sizes[0]), self.run(ARGUMENT, column, columns, sizes[1])]
            }
            ("block", &[row, column, rows, columns]) => {
                vec![self.run(ARGUMENT, row, rows, sizes[0]), self.run(ARGUMENT, column, columns, sizes[1])]
            }
            _ => unreachable!("`{name}` has no such signature"),
        };
        select(&mut self.builder, val, &selections)
    }

    /// A vector as one column, and a row vector or a scalar as one row.
    fn as_matrix(&mut self, value: &Typed) -> Array {
        let array = value.val.array(&self.builder);
        let matrix = repeated(&array, &[ONE; 2][array.sizes.len()..]);
        if value.ty == Type::Vector { matrix.transposed() } else { matrix }
    }

    /// All the elements in one dimension: a matrix's by columns, and an array's in their order.
    pub fn by_columns(&mut self, container: &Typed) -> Val {
        let array = container.val.array(&self.builder);
        let array = if *container.ty.element() == Type::Matrix { array.transposed() } else { array };
        Val::Array(array.reshaped(&[product(&mut self.builder, &array.sizes)]))
    }

    /// `to_matrix` with rows, columns, and perhaps whether to fill by columns.
    fn refill(&mut self, container: &Typed, ints: &[Value]) -> Result<Val> {
        let sizes = [ints[0], ints[1]];
        sizes.iter().for_each(|&size| self.check_size("a size", size));
        let (elements, count) = (self.by_columns(container).array(&self.builder), product(&mut self.builder, &sizes));
        self.match_sizes("the numbers of elements", &elements.sizes, &[count]);
        let by_columns = elements.reshaped(&[sizes[1], sizes[0]]).transposed();
        let by_rows = container.val.array(&self.builder).reshaped(&sizes);
        let order = ints.get(2).copied().unwrap_or(ONE);
        self.tabulate(by_rows.ty, &sizes, |this, at| {
            let (by_columns, by_rows) = (by_columns.get(&mut this.builder, at), by_rows.get(&mut this.builder, at));
            Ok(this.builder.select(order, by_columns, by_rows))
        })
    }

    fn append(&mut self, name: &str, first: &Typed, second: &Typed) -> Result<Val> {
        let along = if name == "append_row" { Type::Vector } else { Type::RowVector };
        let end_to_end = [first, second].iter().all(|part| part.ty == along || part.ty.rank() == 0);
        let [head, tail] = [first, second].map(|part| match name {
            "append_array" => part.val.leaves(&self.builder),
            _ if end_to_end => vec![repeated(&part.val.array(&self.builder), &[ONE][part.ty.rank()..])],
            "append_row" => vec![self.as_matrix(part)],
            _ => vec![self.as_matrix(part).transposed()],
        });
        let joined = head.iter().zip(&tail).map(|(head, tail)| self.join(head, tail)).collect::<Result<Vec<_>>>()?;
        let turn = |array: Array| if name == "append_col" && !end_to_end { array.transposed() } else { array };
        Ok(first.val.with_leaves(&mut joined.into_iter().map(turn)))
    }

    /// One array after another, along their first dimension.
    fn join(&mut self, head: &Array, tail: &Array) -> Result<Array> {
        let mut sizes: Indexes = head.sizes.clone();
        sizes[0] = self.builder.binary(Binary::Add, head.sizes[0], tail.sizes[0]);
        let both = self.builder.binary(Binary::And, head.sizes[0], tail.sizes[0]);
        self.when(both, |this| {
            this.match_sizes("the other sizes of the two parts", &head.sizes[1..], &tail.sizes[1..]);
            Ok(())
        })?;
        for (size, &other) in sizes.iter_mut().zip(&tail.sizes).skip(1) {
            *size = self.builder.select(head.sizes[0], *size, other);
        }
        let joined = self.temporary(if head.ty == tail.ty { head.ty } else { ir::Type::Real }, &sizes);
        for (part, start) in [(head, ZERO), (tail, head.sizes[0])] {
            let room = select(
                &mut self.builder,
                &Val::Array(joined.clone()),
                &[Selection::Run { start, count: part.sizes[0] }],
            );
            self.write_all(&room.array(&self.builder), part, Builder::store)?;
        }
        Ok(joined)
    }
}
