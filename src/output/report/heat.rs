//! Grids of coloured cells.

use super::plot::{Chart, Colour, Pen, Point, Shape, Span};

/// Cells take this many shades, so that a large grid is a few paths.
const SHADES: f64 = 40.0;

pub struct Cell {
    pub centre: Point,
    /// From zero to one. A cell that has none is left empty.
    pub shade: f64,
    /// It is shown where it fits.
    pub label: Option<String>,
}

/// Each cell is one unit wide and high.
pub fn draw_cells(chart: &mut Chart, cells: &[Cell], colour: impl Fn(f64) -> Colour) {
    let shade = |cell: &Cell| (cell.shade.clamp(0.0, 1.0) * SHADES).round() / SHADES;
    let mut cells: Vec<&Cell> = cells.iter().filter(|cell| !cell.shade.is_nan()).collect();
    cells.sort_by(|a, b| a.shade.total_cmp(&b.shade));
    for alike in cells.chunk_by(|a, b| shade(a) == shade(b)) {
        let colour = colour(shade(alike[0]));
        let boxes = alike.iter().map(|cell| cell.centre.map(|centre| Span::around(centre, 0.485)));
        chart.draw(Shape::Boxes(boxes.collect()), Pen::new(colour));
        for (label, centre) in alike.iter().filter_map(|cell| Some((cell.label.clone()?, cell.centre))) {
            chart.draw(Shape::Label(label, centre, 0.95), Pen::new(colour.contrasting()));
        }
    }
}
