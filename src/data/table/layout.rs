//! Finds a file's separator and header, from its first lines.

use super::is_missing;
use super::numbers::is_number;
use super::read::{Records, is_blank, trimmed};

/// The lines that decide.
const SAMPLE: usize = 200;
/// In order of preference: a comma is the likeliest to be a part of a cell.
const SEPARATORS: [u8; 4] = *b"\t;|,";

pub struct Layout {
    pub separator: u8,
    /// The header's line.
    pub line: usize,
    pub names: Vec<String>,
}

/// A line that is not blank.
struct Row {
    line: usize,
    cells: Vec<String>,
}

impl Row {
    fn cell(&self, position: usize) -> &str {
        self.cells.get(position).map_or("", String::as_str)
    }
}

fn sample(text: &str, separator: u8) -> Vec<Row> {
    let (mut records, mut rows) = (Records::new(text, separator), Vec::new());
    while rows.len() < SAMPLE
        && let Some((line, record)) = records.next()
    {
        if !is_blank(record) {
            rows.push(Row { line, cells: record.iter().map(|cell| trimmed(cell).to_owned()).collect() });
        }
    }
    rows
}

/// Nothing, if every line is blank.
pub fn find(text: &str) -> Option<Layout> {
    let separator = separator(text);
    let rows = sample(text, separator);
    let body = Body::of(&rows);
    let header = body.header(&rows);
    let (header, index) = match header.checked_sub(1) {
        Some(above) if body.lacks_index_name(&rows[above], &rows[header..]) => (&rows[above], Some(String::new())),
        Some(above) if body.lacks_some_names(&rows[above], &rows[header]) => (&rows[above], None),
        _ => (rows.get(header)?, None),
    };
    let mut names: Vec<String> = index.into_iter().chain(header.cells.iter().cloned()).collect();
    // NumPy writes its header as a comment.
    names[0] = names[0].strip_prefix("# ").unwrap_or(&names[0]).to_owned();
    Some(Layout { separator, line: header.line, names })
}

/// The one that splits the longest run of lines into equally many cells.
fn separator(text: &str) -> u8 {
    let run = |separator| {
        let rows = sample(text, separator);
        let runs = rows.chunk_by(|one, other| one.cells.len() == other.cells.len());
        let longest = runs.filter(|run| run[0].cells.len() > 1).map(<[Row]>::len).max().unwrap_or(0);
        // The commas in a single column of numbers are in the numbers.
        let is_numbers = |rows: &[Row]| rows.iter().all(|row| is_number(&row.cells.join(",")) || row.cells.len() == 1);
        if separator == b',' && is_numbers(&rows) { 0 } else { longest }
    };
    let runs = SEPARATORS.into_iter().rev().map(|separator| (run(separator), separator));
    runs.max_by_key(|&(run, _)| run).map_or(b'\t', |(_, separator)| separator)
}

/// What the rows of values look like.
struct Body {
    /// The columns, after the first, that most rows fill.
    filled: Vec<usize>,
    /// The columns in which most rows have a number.
    numeric: Vec<usize>,
}

impl Body {
    fn of(rows: &[Row]) -> Self {
        let rows = &rows[rows.len() / 2..];
        let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let mostly = |position, test: fn(&str) -> bool| {
            2 * rows.iter().filter(|row| test(row.cell(position))).count() > rows.len()
        };
        Self {
            filled: (1..width).filter(|&position| mostly(position, |cell| !cell.is_empty())).collect(),
            numeric: (0..width).filter(|&position| mostly(position, is_number)).collect(),
        }
    }

    fn is_values(&self, row: &Row) -> bool {
        !self.numeric.is_empty() && self.numeric.iter().all(|&position| is_number(row.cell(position)))
    }

    fn is_names(&self, row: &Row) -> bool {
        let is_name = |cell| !is_number(cell) && !is_missing(cell);
        let named = |&position: &usize| is_name(row.cell(position)) || (position == 0 && row.cell(0).is_empty());
        !self.numeric.is_empty() && self.numeric.iter().all(named)
    }

    /// The first row that names every filled column, unless that is one of a block of notes above a row of names.
    fn header(&self, rows: &[Row]) -> usize {
        let is_wide = |row: &Row| self.filled.iter().all(|&position| !row.cell(position).is_empty());
        let is_note = |row: &Row| row.cell(0).ends_with(':') || row.cell(0).starts_with('#');
        let above_values = rows.iter().take_while(|row| is_note(row) || !self.is_values(row)).count();
        let follows_notes = |&at: &usize| is_note(&rows[at - 1]) || rows[at].line > rows[at - 1].line + 1;
        let later = (1..above_values).filter(follows_notes).rfind(|&at| is_wide(&rows[at]) && self.is_names(&rows[at]));
        let is_directive = |row: &Row| row.cell(0).starts_with("sep=");
        later.or_else(|| rows.iter().position(|row| is_wide(row) && !is_directive(row))).unwrap_or(0)
    }

    /// Whether `above` is a header that leaves a few of the columns unnamed.
    fn lacks_some_names(&self, above: &Row, first: &Row) -> bool {
        let named = above.cells.iter().filter(|cell| !cell.is_empty()).count();
        above.cells.len() == first.cells.len() && named > 1 && 2 * named > self.filled.len() && self.is_values(first)
    }

    /// Whether `above` is a header that, as R's `write.table` does, has no cell over the rows' names.
    fn lacks_index_name(&self, above: &Row, rows: &[Row]) -> bool {
        let counts = rows.iter().zip(1..).all(|(row, number)| row.cell(0).parse() == Ok(number));
        let is_index = counts || !self.numeric.contains(&0);
        is_index && above.cells.len() > 1 && above.cells.len() + 1 == rows[0].cells.len() && self.is_values(&rows[0])
    }
}
