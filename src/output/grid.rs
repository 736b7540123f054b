//! Text in aligned columns, and in wrapped paragraphs.

/// The width that paragraphs are wrapped to.
const PAGE_WIDTH: usize = 100;
/// The width that a table tries to keep within.
const TABLE_WIDTH: usize = 120;

pub enum Line {
    Cells(Vec<String>),
    /// It stands outside the columns.
    Text(String),
}

/// Sets lines under a header. The first `labels` columns are flush left. The rest hold numbers, with their decimal
/// points in line unless their sizes differ so much that the lines would be too long.
pub fn grid(header: &[String], labels: usize, lines: &[Line]) -> String {
    let pointed = aligned(header, labels, lines, tail);
    if pointed.lines().all(|line| line.len() <= TABLE_WIDTH) { pointed } else { aligned(header, labels, lines, |_| 0) }
}

/// Lines numbers up at the start of their tails.
fn aligned(header: &[String], labels: usize, lines: &[Line], tail: fn(&str) -> usize) -> String {
    // For each column, the most characters before its point, and from it on.
    let mut reach = vec![(0, 0); header.len()];
    for line in lines {
        let Line::Cells(cells) = line else { continue };
        for (column, (cell, (before, after))) in cells.iter().zip(&mut reach).enumerate() {
            let tail = if column < labels { 0 } else { tail(cell) };
            (*before, *after) = ((cell.chars().count() - tail).max(*before), tail.max(*after));
        }
    }
    let set = |cells: &[String], pointed: bool| {
        let set_cell = |(column, cell): (usize, &String)| {
            let (before, after) = reach[column];
            let width = (before + after).max(header[column].len());
            if column < labels {
                return format!("{cell:width$}");
            }
            format!("{:>width$}", cell.clone() + &" ".repeat(if pointed { after - tail(cell) } else { 0 }))
        };
        cells.iter().enumerate().map(set_cell).collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    let body = lines.iter().map(|line| match line {
        Line::Cells(cells) => set(cells, true),
        Line::Text(text) => text.clone(),
    });
    std::iter::once(set(header, false)).chain(body).collect::<Vec<_>>().join("\n")
}

/// The length of a number's fraction and exponent. Words have none.
fn tail(number: &str) -> usize {
    let is_words = number.contains(' ') || number.starts_with(char::is_alphabetic);
    number.find(['.', 'e']).filter(|_| !is_words).map_or(0, |point| number.len() - point)
}

/// Wraps text after a marker such as `"- "`, with its later lines indented to match.
pub fn paragraph(marker: &str, text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if marker.len() + line.len() + word.len() < PAGE_WIDTH => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    marker.to_owned() + &lines.join(&format!("\n{:1$}", "", marker.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::strings;

    #[test]
    fn decimal_points_line_up() {
        let row = |cells: [&str; 3]| Line::Cells(strings(cells));
        let lines = [row(["a.1", "-1.25", "7"]), Line::Text("...".into()), row(["beta", "100", "-"])];
        let expected = "        mean  count\na.1    -1.25      7\n...\nbeta  100         -";
        assert_eq!(grid(&strings(["", "mean", "count"]), 1, &lines), expected);
    }
}
