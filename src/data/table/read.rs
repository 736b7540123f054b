//! Splits a file's text into columns, and refuses what would shift or lose a cell.

use csv::{Reader, ReaderBuilder, StringRecord};

use super::column::{Cells, Texts};
use super::layout::{self, Layout};
use super::{Column, File, Table, composed};
use crate::error::{Error, Result};

/// What a spreadsheet's last row is called when it sums up the others.
const SUMMARIES: [&str; 5] = ["total", "totals", "grand total", "sum", "average"];

/// The rows that the size of a column is estimated from. Growing by doubling would touch twice the memory.
const TYPICAL_ROWS: usize = 4096;

/// A file's records, each with the line that it starts on.
pub struct Records<'a> {
    bytes: &'a [u8],
    reader: Reader<&'a [u8]>,
    record: StringRecord,
    line_end: u8,
    /// Where the last record started, as a byte and as a line.
    start: usize,
    line: usize,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, separator: u8) -> Self {
        let bytes = text.as_bytes();
        let reader = ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(bytes);
        let line_end = if text.contains('\n') { b'\n' } else { b'\r' };
        Self { bytes, reader, record: StringRecord::new(), line_end, start: 0, line: 1 }
    }

    /// The reader's own count of lines stops short of the empty ones that it skips.
    pub fn next(&mut self) -> Option<(usize, &StringRecord)> {
        let end = self.reader.position().byte() as usize;
        let read = self.reader.read_record(&mut self.record).expect("text in memory splits into records of any length");
        let start = end + self.bytes[end..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        self.line += self.bytes[self.start..start].iter().filter(|&&byte| byte == self.line_end).count();
        self.start = start;
        read.then_some((self.line, &self.record))
    }
}

/// A cell without the space around it. The reader leaves the quotes that come after a space.
pub fn trimmed(cell: &str) -> &str {
    let bare = cell.trim();
    let unquoted = || bare.strip_prefix('"')?.strip_suffix('"');
    if cell.starts_with(' ') { unquoted().map_or(bare, str::trim) } else { bare }
}

/// A lone `""` is how a table of one column writes an empty cell.
pub fn is_blank(record: &StringRecord) -> bool {
    record.iter().all(|cell| cell.trim().is_empty()) && (record.len() > 1 || !record[0].is_empty())
}

pub fn read(origin: &str, text: &str) -> Result<Table> {
    let text = &*composed(text);
    let layout = layout::find(text).ok_or_else(|| Error::data(format!("{origin} is empty")))?;
    let (mut columns, mut lines) = (vec![Texts::default(); layout.names.len()], Vec::new());
    let named = layout.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    let (mut records, has_quotes) = (Records::new(text, layout.separator), text.contains('"'));
    while let Some((line, record)) = records.next() {
        if has_quotes && swallows_rows(record, &layout) {
            return Err(Error::data(format!("line {line} of {origin} opens a quote that runs on into other rows")));
        }
        if line <= layout.line || is_blank(record) {
            continue;
        }
        if record.len() < named || record.iter().skip(columns.len()).any(|cell| !cell.trim().is_empty()) {
            return Err(ragged(origin, line, record.len(), &layout));
        }
        let cells = record.iter().map(trimmed).chain(std::iter::repeat(""));
        columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
        lines.push(line);
        if lines.len() == TYPICAL_ROWS {
            columns.iter_mut().for_each(|column| column.reserve(text.len() / records.start));
        }
    }
    if lines.is_empty() {
        return Err(Error::data(format!("{origin} has no rows below its header on line {}", layout.line)));
    }
    let file = Some(File { separator: layout.separator, header_line: layout.line, lines });
    let columns = layout.names.into_iter().zip(columns.into_iter().map(|texts| Column(Cells::Text(texts))));
    let table = Table { columns: columns.collect(), file, ..Table::new(origin) };
    check_last_row(&table).map(|()| table)
}

/// Whether a cell holds a whole line of cells, as it does after a quote that was never closed.
fn swallows_rows(record: &StringRecord, layout: &Layout) -> bool {
    let is_row = |line: &str| line.split(char::from(layout.separator)).count() == layout.names.len();
    record.as_slice().contains('\n') && record.iter().any(|cell| cell.lines().skip(1).any(is_row))
}

fn ragged(origin: &str, line: usize, cells: usize, layout: &Layout) -> Error {
    let (header, names, plural) = (layout.line, layout.names.len(), if cells == 1 { "" } else { "s" });
    let message =
        format!("line {line} of {origin} has {cells} cell{plural}, but the header on line {header} has {names}");
    Error::data(message).note(match cells {
        1 => "if that line is a note, remove it".to_owned(),
        _ if cells < names => "an empty cell needs its separator too".to_owned(),
        _ => format!("a cell that holds {:?} needs quotes around it", char::from(layout.separator)),
    })
}

/// A row of totals would be taken for one more observation.
fn check_last_row(table: &Table) -> Result<()> {
    let last = table.rows() - 1;
    let totals = table.fields().find(|field| {
        let cell = |row| field.column().cell(row);
        let is_summary = SUMMARIES.iter().any(|word| word.eq_ignore_ascii_case(cell(last).trim_end_matches(':')));
        let starts_row = || table.fields().take(field.position).all(|left| left.column().cell(last).is_empty());
        is_summary && starts_row() && (0..last).all(|row| cell(row) != cell(last))
    });
    totals.map_or(Ok(()), |field| Err(field.fault(last, "so that row seems to sum up the others").note("remove it")))
}
