//! Adds to a kernel the parts of the hand-written shader library that it uses.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

const FILES: &[&str] = &[
    include_str!("../../../shaders/math.wgsl"),
    include_str!("../../../shaders/wide.wgsl"),
    include_str!("../../../shaders/wide_math.wgsl"),
    include_str!("../../../shaders/random.wgsl"),
];

const OPERATORS: [char; 9] = ['+', '-', '*', '/', '&', '|', '^', '<', '>'];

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

/// Roughly how many operations a function of the library is, with the functions that it calls inlined.
pub fn inlined_size(function: &str) -> usize {
    static SIZES: LazyLock<FxHashMap<&str, usize>> = LazyLock::new(|| {
        let functions = ITEMS.iter().filter(|item| item.text.starts_with("fn ")).map(|item| (item.name, &item.text));
        let (functions, mut sizes) = (functions.collect(), FxHashMap::default());
        ITEMS.iter().for_each(|item| _ = measure(item.name, &functions, &mut sizes));
        sizes
    });
    SIZES.get(function).copied().unwrap_or(0)
}

fn measure(
    name: &str,
    functions: &FxHashMap<&'static str, &String>,
    sizes: &mut FxHashMap<&'static str, usize>,
) -> usize {
    let Some((&name, text)) = functions.get_key_value(name) else { return 0 };
    if !sizes.contains_key(name) {
        let body = text.split_once('{').map_or("", |(_, body)| body);
        let operators = body.split(' ').filter(|token| token.len() <= 2 && token.starts_with(OPERATORS)).count();
        let calls: usize = words(body).map(|word| measure(word, functions, sizes)).sum();
        sizes.insert(name, operators + calls);
    }
    sizes[name]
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
