//! A loop whose dense products are made a block of rows at a time, by threads or by cooperative matrices.
//!
//! Matrices are named one by one here, since an array of them might not stay in registers.

use super::Writer;
use super::memory::Element;
use crate::backend::gpu::halves;
use crate::backend::gpu::plan::{Matrices, Multiplier, Number, Product};
use crate::backend::gpu::tables::Part;
use crate::ir::{Loop, Stmt};

const THREADS: &str = include_str!("../../../../shaders/product.wgsl");
const MATRICES: &str = include_str!("../../../../shaders/matrices.wgsl");

impl Multiplier {
    /// It goes first in a shader, since it may enable extensions.
    pub(super) fn source(self) -> &'static str {
        if self == Self::Threads { THREADS } else { MATRICES }
    }
}

/// The matrices that hold a workgroup's coefficients and sums.
#[derive(Clone, Copy)]
struct Grid {
    /// Those down the columns of the data, and how many blocks they make.
    strips: u32,
    sections: u32,
}

impl Grid {
    fn new(product: &Product, matrices: Matrices) -> Self {
        let strips = (product.columns as u32).div_ceil(matrices.side);
        Self { strips, sections: strips.div_ceil(Matrices::SUBGROUPS) }
    }
}

/// Each of some rows with each matrix across the chains.
fn across(rows: std::ops::Range<u32>) -> impl Iterator<Item = (u32, u32)> {
    rows.flat_map(|row| (0..Matrices::SPAN).map(move |span| (row, span)))
}

impl Writer<'_> {
    pub(super) fn blocks(&mut self, counted: &Loop, product: &Product, multiplier: Multiplier) {
        let grid =
            if let Multiplier::Matrices(matrices) = multiplier { Some(Grid::new(product, matrices)) } else { None };
        let header = self.shared_turns(counted, "first", "", "BLOCK");
        self.nest("", |writer| {
            writer.phase(grid, Self::load_coefficients, "clear_sums();");
            writer.nest(&header, |writer| {
                writer.phase(grid, Self::multiply, "multiply_block(first);");
                writer.line("workgroupBarrier();");
                // With no test between them, the rows of a whole block can overlap their waits.
                writer.nest("if first + BLOCK <= ROWS", |writer| writer.weigh(counted, product, ""));
                writer.nest("else", |writer| writer.weigh(counted, product, "if first + place < ROWS"));
                writer.line("workgroupBarrier();");
                writer.phase(grid, Self::spread, "spread_block(first);");
            });
            writer.phase(grid, Self::store_sums, "store_sums();");
            writer.line("workgroupBarrier();");
        });
    }

    /// Writes a phase out for matrices, or as a call for threads.
    fn phase(&mut self, grid: Option<Grid>, write_out: fn(&mut Self, Grid), call: &str) {
        match grid {
            Some(grid) => write_out(self, grid),
            None => self.line(call),
        }
    }

    /// The rest of the loop's body, which takes each row from its product to its weight.
    fn weigh(&mut self, counted: &Loop, product: &Product, guard: &str) {
        self.nest("for (var row = 0; row < BLOCK / SLICES; row++)", |writer| {
            writer.line("let place = row * SLICES + slice;");
            writer.line("var weight = 0.0;");
            writer.nest(guard, |writer| {
                put!(writer, "let v{} = first + place;", counted.index.0);
                for stmt in &counted.body {
                    match stmt {
                        Stmt::Let(name, _) if *name == product.value => {
                            put!(writer, "let v{} = row_product(row);", name.0)
                        }
                        Stmt::Add(place, weight) if place.memory == product.sums => {
                            put!(writer, "weight = {};", writer.value(*weight, Number::Single));
                        }
                        _ => writer.statement(stmt),
                    }
                }
            });
            writer.line("set_weight(place, weight);");
        });
    }

    fn load_coefficients(&mut self, Grid { strips, sections }: Grid) {
        for section in 0..sections {
            let first = section * Matrices::SUBGROUPS;
            for part in ["high", "low"] {
                put!(self, "stage_coefficients({section}, {});", part == "low");
                for (strip, span) in across(first..strips.min(first + Matrices::SUBGROUPS)) {
                    let place = format!("&weights[tile_start({}, {span})]", strip - first);
                    put!(self, "let {part}{strip}_{span} = coopLoadT<ByChain>({place}, STRIDE);");
                }
            }
        }
        across(0..sections).for_each(|(section, span)| put!(self, "var sum{section}_{span} = Total();"));
    }

    /// Each subgroup multiplies some rows of the block by all the coefficients.
    fn multiply(&mut self, Grid { strips, .. }: Grid) {
        for strip in 0..strips {
            put!(self, "let rows{strip} = coopLoadT<Data>(&half_data[data_start(first, team(), {strip})], WIDTH);");
        }
        for span in 0..Matrices::SPAN {
            let terms = (0..strips).flat_map(|strip| ["low", "high"].map(|part| (strip, part)));
            put!(self, "var product{span} = Total();");
            for (strip, part) in terms {
                put!(self, "product{span} = coopMultiplyAdd(rows{strip}, {part}{strip}_{span}, product{span});");
            }
            put!(self, "coopStoreT(product{span}, &products[tile_start(team(), {span})], STRIDE);");
        }
    }

    /// Each subgroup multiplies some columns of the block by all the weights. Loading by columns transposes.
    fn spread(&mut self, Grid { sections, .. }: Grid) {
        for (row, span) in across(0..Matrices::SUBGROUPS) {
            put!(self, "let weights{row}_{span} = coopLoadT<ByChain>(&weights[tile_start({row}, {span})], STRIDE);");
        }
        for (section, row) in (0..sections).flat_map(|section| (0..Matrices::SUBGROUPS).map(move |row| (section, row)))
        {
            let (columns, strip) = (format!("columns{section}_{row}"), section * Matrices::SUBGROUPS);
            put!(
                self,
                "let {columns} = coopLoad<Data>(&half_data[data_start(first, {row}, {strip} + team())], WIDTH);"
            );
            for span in 0..Matrices::SPAN {
                put!(
                    self,
                    "sum{section}_{span} = coopMultiplyAdd({columns}, weights{row}_{span}, sum{section}_{span});"
                );
            }
        }
    }

    fn store_sums(&mut self, Grid { sections, .. }: Grid) {
        for section in 0..sections {
            for span in 0..Matrices::SPAN {
                put!(self, "coopStoreT(sum{section}_{span}, &products[tile_start(team(), {span})], STRIDE);");
            }
            put!(self, "collect_sums({section});");
        }
    }

    /// The constants and functions through which the multiplier's source sees the program.
    pub(super) fn product_interface(&mut self, product: &Product, multiplier: Multiplier) {
        let (&Product { rows, columns, .. }, slices) = (product, self.facts.tile.slices);
        // A vector whose size is known only at run time may not yet have room for every column.
        let [from, to] = [product.coefficients, product.sums].map(|vector| match self.facts.shapes.elements(vector) {
            elements if elements < columns => Element::at(&format!("min(column, {})", elements - 1)),
            _ => Element::at("column"),
        });
        let mut sizes = vec![("ROWS", rows), ("COLUMNS", columns), ("BLOCK", multiplier.block_rows(slices))];
        put!(self, "fn coefficient(column: i32) -> f32 {{ return {}; }}", self.load(product.coefficients, &from));
        self.nest("fn add_sum(column: i32, sum: f32)", |writer| writer.add(product.sums, &to, "sum", Number::Single));
        if let Multiplier::Matrices(matrices) = multiplier {
            let [padded_rows, width] = halves::sizes(product, matrices);
            sizes.extend([("SIDE", matrices.side as usize), ("TEAM", matrices.subgroup_threads as usize)]);
            sizes.extend([("STRIDE", matrices.stride()), ("WIDTH", width), ("EXPONENTS", padded_rows * width)]);
            for (name, scalar, role) in [("Data", "f16", 'A'), ("ByChain", "f16", 'B'), ("Total", "f32", 'C')] {
                put!(self, "alias {name} = coop_mat{0}x{0}<{scalar}, {role}>;", matrices.side);
            }
            put!(self, "@group(0) @binding({}) var<storage, read> half_data: array<f16>;", self.tables.next_binding());
        } else {
            sizes.extend([("QUADS", columns.div_ceil(4)), ("OWNED_QUADS", product.owned_quads(slices))]);
            let table = self.facts.program.table(product.data).expect("a product's data is a table");
            let quad = self.table_quad(table, Part::High, &Element::at("(row * QUADS + quad)"));
            put!(self, "fn data_quad(row: i32, quad: i32) -> vec4<f32> {{ return bitcast<vec4<f32>>({quad}); }}");
        }
        sizes.iter().for_each(|(name, size)| put!(self, "const {name} = {size};"));
    }
}
