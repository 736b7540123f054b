//! Text that fits its place, in whatever font the reader has.

use maud::{Markup, html};

/// In pixels.
pub const SIZE: f64 = 11.5;
/// The most characters of a label that a page holds.
const LONGEST: usize = 120;

/// A user's label, of bounded length, and without the characters that XML forbids or that reorder the text after them.
pub fn legible(text: &str) -> String {
    legible_within(text, LONGEST)
}

/// The same for a text that may have more characters, such as a sentence with labels in it.
pub fn legible_within(text: &str, most: usize) -> String {
    abridged(&text.chars().map(harmless).collect::<Vec<_>>(), most)
}

/// A number with a true minus sign.
pub fn typeset(number: &str) -> String {
    number.replace('-', "−")
}

fn harmless(letter: char) -> char {
    let is_special = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
    match letter {
        '\n' | '\r' | '\t' => ' ',
        _ if letter.is_control() || is_special => char::REPLACEMENT_CHARACTER,
        _ => letter,
    }
}

/// Long labels often differ only in their ends, so the middle is what goes.
fn abridged(letters: &[char], most: usize) -> String {
    if letters.len() <= most {
        return letters.iter().collect();
    }
    let kept = most.saturating_sub(1);
    letters[..kept - kept / 3].iter().chain(&['…']).chain(&letters[letters.len() - kept / 3..]).collect()
}

/// In pixels. It is about right for the widest of the usual fonts.
pub fn width(text: &str) -> f64 {
    let ems = |letter: char| match letter {
        'i' | 'j' | 'l' | 'I' | '.' | ',' | ':' | '\'' | ' ' => 0.32,
        'f' | 'r' | 't' | '[' | ']' | '(' | ')' | '-' => 0.41,
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' | '\u{2e80}'.. => 1.0,
        'A'..='Z' | '<' | '>' | '&' | '−' => 0.75,
        _ => 0.63,
    };
    SIZE * text.chars().take(LONGEST).map(ems).sum::<f64>()
}

/// The contents of a `text` element no wider than `room`. What was shortened shows whole under the pointer.
pub fn fitted(text: &str, room: f64) -> Markup {
    let whole = legible(text);
    let letters: Vec<char> = whole.chars().collect();
    let shown = (2..=letters.len()).rev().map(|most| abridged(&letters, most)).find(|shown| width(shown) <= room);
    let shown = shown.unwrap_or_else(|| abridged(&letters, 2));
    html! { (shown) @if shown != whole { title { (whole) } } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_stay_text_and_keep_both_ends() {
        assert_eq!(fitted("</text><script>\u{0}\u{202e}", 500.0).0, "&lt;/text&gt;&lt;script&gt;��");
        let long = format!("rate[{}north]", "x".repeat(100_000));
        let shown = fitted(&long, 150.0).0;
        assert!(shown.starts_with("rate[x") && shown.contains("north]<title>") && shown.len() < 200, "{shown}");
    }
}
