//! Adds to a kernel the parts of the hand-written shader library that it uses.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

const FILES: &[&str] = &[
    include_str!("../../../shaders/math.wgsl"),
    include_str!("../../../shaders/wide.wgsl"),
    include_str!("../../../shaders/wide_math.wgsl"),
    include_str!("../../../shaders/random.wgsl"),
];

/// A declaration at the top level of a file.
struct Item {
    name: &'static str,
    /// Its lines, without those that hold only a comment.
    text: String,
}

static ITEMS: LazyLock<Vec<Item>> = LazyLock::new(|| {
    let mut items: Vec<Item> = Vec::new();
    let lines = FILES.iter().flat_map(|file| file.lines());
    for line in lines.filter(|line| !line.is_empty() && !line.trim_start().starts_with("//")) {
        if let Some(name) = declared(line) {
            items.push(Item { name, text: String::new() });
        }
        if let Some(item) = items.last_mut() {
            item.text.extend([line, "\n"]);
        }
    }
    items
});

/// The name that a line starts to declare at the top level.
fn declared(line: &str) -> Option<&str> {
    let keywords = ["fn ", "const ", "alias ", "struct ", "var<private> ", "var<workgroup> "];
    words(keywords.iter().find_map(|keyword| line.strip_prefix(keyword))?).next()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}

/// The source, followed by every declaration that it reaches. Drivers take less time over a shorter shader.
pub fn link(source: &str) -> String {
    let mut unused: FxHashMap<_, _> = ITEMS.iter().map(|item| (item.name, item)).collect();
    let mut unread = vec![source];
    while let Some(text) = unread.pop() {
        unread.extend(words(text).filter_map(|word| unused.remove(word)).map(|item| item.text.as_str()));
    }
    let used = ITEMS.iter().filter(|item| !unused.contains_key(item.name));
    used.fold(source.to_owned(), |linked, item| linked + "\n" + &item.text)
}
