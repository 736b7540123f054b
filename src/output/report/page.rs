//! The page itself: a verdict, then sections of tables and figures, as one HTML file that asks for nothing else.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::plot::{Figure, legible, legible_within};
use super::short_path;

/// The browser itself then refuses to fetch anything for the page.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";
/// The most characters of a sentence, and the most bytes of a program, that are shown.
const LONGEST_NOTE: usize = 1500;
const LONGEST_PROGRAM: usize = 100_000;

/// A report. [`Fit::report`](crate::Fit::report) and [`Sweep::report`](crate::Sweep::report) make one.
pub struct Page {
    title: String,
    /// What was run, and the verdict.
    opening: Markup,
    sections: Vec<Section>,
}

struct Section {
    title: &'static str,
    blocks: Vec<Block>,
}

enum Block {
    Figure(Figure),
    Text(Markup),
}

/// A row of a table. Its first cell names it.
pub enum Row {
    Cells { cells: Vec<String>, failed: bool },
    Remark(String),
}

impl Page {
    /// The whole page, as one self-contained HTML document.
    pub fn html(&self) -> String {
        let sections = || self.sections.iter().filter(|section| !section.blocks.is_empty());
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (self.title) }
                    link rel="icon" href="data:,";
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { (self.title) }
                    (self.opening)
                    nav { @for section in sections() { a href={ "#" (section.anchor()) } { (section.title) } } }
                    main { @for section in sections() { (section.markup()) } }
                    footer { "Made by manychain " (env!("CARGO_PKG_VERSION")) "." }
                    script { (PreEscaped(include_str!("page.js"))) }
                }
            }
        };
        page.0 + "\n"
    }

    /// The figures, in the page's order.
    pub fn figures(&self) -> impl Iterator<Item = &Figure> {
        self.sections.iter().flat_map(|section| &section.blocks).filter_map(|block| match block {
            Block::Figure(figure) => Some(figure),
            Block::Text(_) => None,
        })
    }

    /// `facts` say what was run. The `verdict` is a sentence, and the `problems` its reasons.
    pub(super) fn new(title: &str, facts: &str, verdict: &str, problems: &[String]) -> Self {
        let opening = html! {
            p.aside { (facts) }
            div.verdict.failed[!problems.is_empty()] {
                p { strong { (verdict) } }
                @if !problems.is_empty() { ul { @for problem in problems { li { (legible_within(problem, LONGEST_NOTE)) } } } }
            }
        };
        Self { title: legible(title), opening, sections: Vec::new() }
    }

    /// Starts a section. One that is given nothing is left out.
    pub(super) fn section(&mut self, title: &'static str) {
        self.sections.push(Section { title, blocks: Vec::new() });
    }

    /// One that has no charts is left out.
    pub(super) fn figure(&mut self, mut figure: Figure) {
        if !figure.is_empty() {
            figure.avoid(&self.figures().map(Figure::name).collect::<Vec<_>>());
            self.add(Block::Figure(figure));
        }
    }

    pub(super) fn note(&mut self, note: &str) {
        self.add(Block::Text(html! { p.aside { (legible_within(note, LONGEST_NOTE)) } }));
    }

    /// Text that was laid out for a terminal.
    pub(super) fn printed(&mut self, text: &str) {
        let lines = text.lines().map(|line| legible_within(line, LONGEST_NOTE));
        self.add(Block::Text(html! { pre tabindex="0" { @for line in lines { (line) "\n" } } }));
    }

    /// A rule stands between the groups of rows.
    pub(super) fn table(&mut self, header: &[String], groups: &[Vec<Row>]) {
        self.add(Block::Text(html! {
            div.scroll tabindex="0" { table {
                thead { tr { @for cell in header { th scope="col" { (legible(cell)) } } } }
                @for rows in groups { tbody { @for row in rows { (row.markup(header.len())) } } }
            } }
        }));
    }

    /// Adds the last section. Each file is a name and a text.
    pub(super) fn program<'a>(&mut self, files: impl IntoIterator<Item = (&'a str, &'a str)>) {
        self.section("Program");
        for (name, text) in files {
            let shown = &text[..text.floor_char_boundary(LONGEST_PROGRAM)];
            self.add(Block::Text(html! {
                details open[text.lines().count() <= 80] {
                    summary { (legible(&short_path(name))) }
                    pre tabindex="0" { (shown) @if shown.len() < text.len() { "\n…" } }
                }
            }));
        }
    }

    fn add(&mut self, block: Block) {
        self.sections.last_mut().expect("a section has been started").blocks.push(block);
    }
}

impl Section {
    /// A figure's name never starts with a capital.
    fn anchor(&self) -> String {
        self.title.replace(' ', "-")
    }

    fn markup(&self) -> Markup {
        html! {
            section id=(self.anchor()) {
                h2 { (self.title) }
                @for block in &self.blocks {
                    "\n"
                    @match block {
                        Block::Figure(figure) => (figure.markup()),
                        Block::Text(text) => (text),
                    }
                }
            }
        }
    }
}

impl Row {
    fn markup(&self, columns: usize) -> Markup {
        html! {
            @match self {
                Self::Cells { cells, failed } => tr class=[failed.then_some("failed")] {
                    th scope="row" { span { (legible(&cells[0])) } }
                    @for cell in &cells[1..] { td { (legible(cell)) } }
                },
                Self::Remark(remark) => tr { td.remark colspan=(columns) { (remark) } },
            }
        }
    }
}
