//! The IR as text, for people.

use std::fmt::{self, Display, Formatter};

use super::{Binary, Effects, MemoryId, Op, Place, Program, Role, Stmt, Type, Value};

impl Display for Value {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(number) => write!(out, "{number}"),
            Self::Real(bits) => write!(out, "{:?}", f64::from_bits(bits)),
            Self::Name(name) => write!(out, "%{}", name.0),
        }
    }
}

impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for &memory in &Effects::of(&self.body).loaded {
            if let Role::Table(table) = &self.memory(memory).role {
                writeln!(out, "table {}: {}{:?}", self.label(memory), self.type_name(memory), table.sizes)?;
            }
        }
        self.write_block(out, &self.body, 0)
    }
}

fn list(values: &[Value]) -> String {
    values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
}

fn subscript(values: &[Value]) -> String {
    if values.is_empty() { String::new() } else { format!("[{}]", list(values)) }
}

fn symbol(op: Binary) -> Option<&'static str> {
    Some(match op {
        Binary::Add => "+",
        Binary::Subtract => "-",
        Binary::Multiply => "*",
        Binary::Divide => "/",
        Binary::Less => "<",
        Binary::LessOrEqual => "<=",
        Binary::Equal => "==",
        Binary::NotEqual => "!=",
        _ => return None,
    })
}

impl Program {
    fn label(&self, memory: MemoryId) -> String {
        format!("{}@{}", self.memory(memory).label, memory.0)
    }

    fn type_name(&self, memory: MemoryId) -> &'static str {
        if self.memory(memory).ty == Type::Int { "int" } else { "real" }
    }

    fn place_text(&self, place: &Place) -> String {
        self.label(place.memory) + &subscript(&place.indexes)
    }

    fn op_text(&self, op: &Op) -> String {
        match op {
            Op::Unary(op, x) => format!("{op:?}({x})"),
            Op::Binary(op, x, y) => {
                symbol(*op).map_or_else(|| format!("{op:?}({x}, {y})"), |op| format!("{x} {op} {y}"))
            }
            Op::Select { condition, then, otherwise } => format!("{condition} ? {then} : {otherwise}"),
            Op::Load(place) => self.place_text(place),
            Op::Random(kind, arguments) => format!("draw {kind:?}({})", list(arguments)),
        }
    }

    fn heading(&self, stmt: &Stmt) -> String {
        let message = |site: &super::SiteId, values| {
            format!("{:?}{}", self.sites[site.index()].text.join("_"), subscript(values))
        };
        match stmt {
            Stmt::Let(name, op) => format!("%{} = {}", name.0, self.op_text(op)),
            Stmt::Declare { memory, sizes } => {
                let fill = self.memory(*memory).fill.map_or_else(String::new, |fill| format!(" = {fill}"));
                format!("{}{} {}{fill}", self.type_name(*memory), subscript(sizes), self.label(*memory))
            }
            Stmt::Grow { memory, size } => format!("grow {} to {size}", self.label(*memory)),
            Stmt::Store(place, value) => format!("{} = {value}", self.place_text(place)),
            Stmt::Add(place, value) => format!("{} += {value}", self.place_text(place)),
            Stmt::Target(term, value) => format!("target += {value} as {:?}", term.kind),
            Stmt::Check { condition, site, values } => format!("check {condition} or {}", message(site, values)),
            Stmt::Print { site, values } => format!("print {}", message(site, values)),
            Stmt::If { condition, .. } => format!("if {condition}"),
            Stmt::For(counted) => {
                let order = if counted.reversed { " reversed" } else { "" };
                format!("for %{} in {}..{}{order}", counted.index.0, counted.from, counted.to)
            }
            Stmt::While { running, .. } => format!("while {}", self.label(*running)),
        }
    }

    fn write_block(&self, out: &mut Formatter<'_>, block: &[Stmt], indent: usize) -> fmt::Result {
        for stmt in block {
            writeln!(out, "{:indent$}{}", "", self.heading(stmt))?;
            for (position, inner) in stmt.blocks().enumerate().filter(|(_, inner)| !inner.is_empty()) {
                if position > 0 {
                    writeln!(out, "{:indent$}otherwise", "")?;
                }
                self.write_block(out, inner, indent + 2)?;
            }
        }
        Ok(())
    }
}
