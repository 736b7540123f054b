//! The data as a table's columns: what each holds, and how they go together.

use nalgebra::DVector;

use super::densities::{Scale, bars, peak};
use super::forest::ROW_HEIGHT;
use super::heat::{Cell, draw_cells};
use super::page::{Page, Row};
use super::pairs::{PAIRS, correlation, scatter};
use super::plot::{Axis, BLUE, Chart, Colour, Figure, Pen, Shape, Span, typeset};
use super::sample::{Sample, scattered};
use crate::diagnostics::mean_and_variance;
use crate::output::digits::{grouped, magnitude, plain, rounded};
use crate::output::strings;
use crate::{DataVariable, Fit};

const COLUMNS: usize = 18;
/// The most rows that the figures look at.
const ROWS: usize = 50_000;
const BINS: usize = 24;
const LEVELS: usize = 8;
const BAR: Pen = Pen::new(BLUE).opacity(0.55);

/// Where a column is among a variable's values.
struct Source<'a> {
    name: String,
    variable: &'a DataVariable,
    first: usize,
    stride: usize,
    rows: usize,
}

struct Column<'a> {
    source: Source<'a>,
    /// What its codes stand for, if it was text.
    levels: Option<&'a [String]>,
    /// Columns of one length have the same rows here.
    values: Vec<f64>,
    sample: Sample,
}

pub fn add_data(page: &mut Page, fit: &Fit) {
    let (sources, all) = sources(fit);
    if sources.is_empty() {
        return;
    }
    let columns: Vec<Column<'_>> = sources.into_iter().map(|source| Column::new(fit, source)).collect();
    let mut rows: Vec<Row> = columns.iter().map(Column::row).collect();
    rows.extend((all > rows.len()).then(|| Row::Remark(format!("… {} more", grouped(all - columns.len())))));
    page.table(&strings(["column", "variable", "rows", "missing", "mean", "sd", "least", "greatest"]), &[rows]);
    let longest = columns.iter().map(|column| column.source.rows).max().unwrap_or(0);
    if longest > ROWS {
        page.note(&format!("The figures are of {} rows, spread over the whole table.", grouped(ROWS)));
    }
    let caption = "The number of rows at each value of each column. Look for values that are out of place, and for a \
                   column on another scale than its prior assumes.";
    page.figure(Figure::new("columns", "Columns", columns.iter().map(Column::histogram).collect(), caption));

    let is_numeric =
        |column: &&Column<'_>| column.levels.is_none_or(|levels| levels.len() == 2) && column.sample.varies();
    let numeric: Vec<_> = columns.iter().filter(is_numeric).filter(|column| column.source.rows == longest).collect();
    if numeric.len() > 1 {
        correlations(&numeric).into_iter().for_each(|figure| page.figure(figure));
    }
}

/// The columns that were bound; with none, the vectors and matrices whose rows hold the most data. Each variable has
/// a share of those that are shown. It also counts them all.
fn sources(fit: &Fit) -> (Vec<Source<'_>>, usize) {
    let is_tabular = |it: &&DataVariable| !it.transformed && (1..=2).contains(&it.sizes.len()) && it.values.len() > 1;
    let mut variables: Vec<&DataVariable> = fit.data_variables().iter().filter(is_tabular).collect();
    let headers =
        |variable: &DataVariable| fit.labels().columns().find(|bound| bound.0 == variable.name).map(|it| it.1);
    if variables.iter().any(|variable| headers(variable).is_some()) {
        variables.retain(|variable| headers(variable).is_some());
    } else {
        let cells = |rows: usize| {
            variables.iter().filter(|it| it.sizes.contains(&rows)).map(|it| it.values.len()).sum::<usize>()
        };
        let rows = variables.iter().flat_map(|it| it.sizes.iter().copied()).max_by_key(|&rows| (cells(rows), rows));
        variables.retain(|variable| rows.is_some_and(|rows| variable.sizes.contains(&rows)));
    }
    // A matrix's columns run along the dimension that has a header each, or else along the shorter one.
    let across = |variable: &DataVariable| match variable.sizes[..] {
        [first, second] if headers(variable).map_or(first < second, |headers| headers.len() != second) => (first, true),
        [_, second] => (second, false),
        _ => (1, false),
    };
    let mut chosen: Vec<(usize, usize)> =
        variables.iter().enumerate().flat_map(|(at, it)| (0..across(it).0).map(move |column| (column, at))).collect();
    let all = chosen.len();
    chosen.sort_unstable();
    chosen.truncate(COLUMNS);
    chosen.sort_unstable_by_key(|&(column, at)| (at, column));
    let source = |(column, at): (usize, usize)| {
        let (variable, (count, is_turned)) = (variables[at], across(variables[at]));
        let (name, rows) = (&variable.name, variable.values.len() / count);
        let header = headers(variable).and_then(|headers| headers.get(column).cloned());
        // On an axis, a header such as `10` would pass for a tick.
        let header = header.map(|it| if it.parse::<f64>().is_ok() { format!("{name}: {it}") } else { it });
        let name = header.unwrap_or_else(|| match variable.sizes.len() {
            1 => name.clone(),
            _ => fit.labels().labelled(&format!("{name}[{}{}]", if is_turned { "" } else { ":," }, column + 1)),
        });
        let (first, stride) = if is_turned { (column * rows, 1) } else { (column, count) };
        Source { name, variable, first, stride, rows }
    };
    (chosen.into_iter().map(source).collect(), all)
}

impl Source<'_> {
    fn at(&self, row: usize) -> f64 {
        self.variable.values[self.first + row * self.stride]
    }
}

impl<'a> Column<'a> {
    fn new(fit: &'a Fit, source: Source<'a>) -> Self {
        let values: Vec<f64> = scattered(source.rows, ROWS).map(|row| source.at(row)).collect();
        Self {
            levels: fit.labels().codes(&source.variable.name),
            sample: Sample::new(values.iter().copied()),
            values,
            source,
        }
    }

    /// Of all its rows.
    fn row(&self) -> Row {
        let Source { name, variable, rows, .. } = &self.source;
        let present: Vec<f64> = (0..*rows).map(|row| self.source.at(row)).filter(|value| !value.is_nan()).collect();
        let mut cells = vec![name.clone(), variable.name.clone(), grouped(*rows), grouped(rows - present.len())];
        let (mean, variance) = mean_and_variance(&present);
        let ends = [f64::min, f64::max].map(|end| present.iter().copied().reduce(end).unwrap_or(f64::NAN));
        let last = magnitude(variance.sqrt()).map(|first| first - 2);
        let estimate = |number| last.map_or_else(|| plain(number), |last| rounded(number, last));
        let figures = [estimate(mean), estimate(variance.sqrt()), plain(ends[0]), plain(ends[1])];
        cells.extend(
            figures.map(|figure| if self.levels.is_some() || figure == "NaN" { "-".to_owned() } else { figure }),
        );
        Row::Cells { cells, failed: false }
    }

    fn histogram(&self) -> Chart {
        let count = |span: Span| self.sample.share(span) * self.values.len() as f64;
        if let Some(levels) = self.levels {
            return self.level_counts(levels, |code| count(Span::around(code, 0.5)));
        }
        let all = self.sample.interval(1.0);
        let (scale, step) = (Scale::of(&[&self.sample]), all.width() / BINS as f64);
        // Outliers are what one looks for in data, so nothing is cut off.
        let is_discrete = scale.is_discrete() && scale.axis().span().within(all) == all;
        let (x, counts, shape) = if is_discrete {
            let counts: Vec<_> =
                scale.curve(&self.sample).iter().map(|&[x, _]| [x, count(Span::around(x, 0.5))]).collect();
            let shape = bars(&counts, (0, 1));
            (scale.axis(), counts, shape)
        } else {
            let step = if self.sample.is_whole() { (step + 1.0 / BINS as f64).ceil() } else { step * 1.000_001 };
            let step = if step > 0.0 { step } else { 0.01 * all.low.abs() };
            let edge = |bin: usize| all.low + bin as f64 * step;
            let counts: Vec<_> = (0..BINS).map(|bin| [edge(bin), count(Span::new(edge(bin), edge(bin + 1)))]).collect();
            let least = 0.015 * peak([&counts]);
            let bar = |&[x, y]: &[f64; 2]| {
                [Span::new(x, x + 0.93 * step), Span::new(0.0, if y > 0.0 { y.max(least) } else { y })]
            };
            let shape = Shape::Boxes(counts.iter().map(bar).collect());
            (Axis::new(Span::new(all.low, edge(BINS).min(all.high + step)), false), counts, shape)
        };
        let y = Axis::tight(Span::new(0.0, 1.06 * peak([&counts])), false).counting();
        let mut chart = Chart::new(&self.source.name, x, y).height(110.0);
        chart.draw(shape, BAR);
        chart
    }

    /// The commonest levels, in their own order.
    fn level_counts(&self, levels: &[String], count: impl Fn(f64) -> f64) -> Chart {
        let mut counts: Vec<(usize, f64)> = (0..levels.len()).map(|level| (level, count((level + 1) as f64))).collect();
        counts.sort_by(|a, b| b.1.total_cmp(&a.1));
        counts.truncate(LEVELS);
        counts.sort_by_key(|level| level.0);
        let title = match levels.len() {
            ..=LEVELS => self.source.name.clone(),
            all => format!("{} (the commonest of {})", self.source.name, grouped(all)),
        };
        let x = Axis::tight(Span::new(0.0, 1.04 * Span::of(counts.iter().map(|level| level.1)).high), false).counting();
        let y = Axis::rows(counts.iter().map(|level| levels[level.0].clone())).unruled();
        let mut chart = Chart::new(title, x, y).height((0.8 * ROW_HEIGHT * counts.len() as f64).max(110.0).round());
        let bar = |(row, level): (usize, &(usize, f64))| [Span::new(0.0, level.1), Span::around(-(row as f64), 0.36)];
        chart.draw(Shape::Boxes(counts.iter().enumerate().map(bar).collect()), BAR);
        chart
    }
}

/// Pearson's, over the rows where both are finite.
fn pearson(first: &[f64], second: &[f64]) -> f64 {
    let pairs = first.iter().copied().zip(second.iter().copied()).filter(|(a, b)| a.is_finite() && b.is_finite());
    let [first, second] = <[Vec<f64>; 2]>::from(pairs.unzip::<f64, f64, _, _>()).map(DVector::from_vec);
    first.add_scalar(-first.mean()).normalize().dot(&second.add_scalar(-second.mean()).normalize())
}

fn correlations(columns: &[&Column<'_>]) -> [Figure; 2] {
    let pairs = (1..columns.len()).flat_map(|row| (0..row).map(move |column| (row, column)));
    let mut pairs: Vec<_> = pairs.map(|(a, b)| (a, b, pearson(&columns[a].values, &columns[b].values))).collect();
    pairs.retain(|pair| pair.2.is_finite());
    let cell = |&(row, column, r): &(usize, usize, f64)| Cell {
        centre: [column as f64, 1.0 - row as f64],
        shade: (r + 1.0) / 2.0,
        label: Some(typeset(&rounded(r, -2))),
    };
    let names = || columns.iter().map(|column| column.source.name.clone());
    let (x, y) = (Axis::categories(names().take(columns.len() - 1)), Axis::rows(names().skip(1)).unruled());
    let mut matrix =
        Chart::new("", x, y).height((columns.len() - 1) as f64 * if columns.len() < 10 { 34.0 } else { 24.0 });
    draw_cells(&mut matrix, &pairs.iter().map(cell).collect::<Vec<_>>(), |shade| Colour::diverging(2.0 * shade - 1.0));
    let caption = "Pearson's correlation of each pair of columns: blue is positive, and orange negative. Predictors that \
                   are strongly correlated have coefficients that the data can hardly tell apart.";
    let matrix = Figure::new("correlations", "Correlations", vec![matrix], caption).wide(columns.len() > 7);

    pairs.sort_by(|a, b| b.2.abs().total_cmp(&a.2.abs()));
    let side = |at: usize| (&*columns[at].source.name, &*columns[at].values, &columns[at].sample);
    let charts = pairs
        .iter()
        .take(PAIRS)
        .map(|&(row, column, r)| scatter(correlation(r), [side(column), side(row)], [false; 2]));
    let caption = "The most correlated pairs of columns. Each dot is a row, and a long table shows a thousand of them. A \
                   curve or a fan is something that a correlation does not tell.";
    [matrix, Figure::new("column-pairs", "Pairs of columns", charts.collect(), caption)]
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_correlation_passes_over_rows_with_a_missing_value() {
        let r = super::pearson(&[1.0, 2.0, f64::NAN, 3.0, 4.0], &[1.0, 3.0, 9.0, 2.0, 4.0]);
        assert!((r - 0.8).abs() < 1e-12, "{r}");
    }
}
