//! Programs in files: includes, encodings, and errors shown against their text.

use std::fs;

use manychain::error::{Error, Span};
use manychain::stan::{self, Sources, limits};
use tempfile::TempDir;

/// A folder with these files, and the sources of the first.
fn written<T: AsRef<[u8]>>(files: &[(&str, T)]) -> (TempDir, Sources) {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let sources = Sources::read(folder.path().join(files[0].0)).unwrap();
    (folder, sources)
}

#[test]
fn an_error_shows_its_line_with_a_caret_and_notes() {
    let mut sources = Sources::new("model.stan", "data {\n  real sigma;\n}\nmodel {\n  1 ~ normal(0, sgima);\n}\n");
    let error = stan::check(&mut sources).unwrap_err();
    let expected = "\
error: `sgima` is not declared
  ┌─ model.stan:5:17
  │
5 │   1 ~ normal(0, sgima);
  │                 ^^^^^
  │
  = did you mean `sigma`?
";
    assert_eq!(sources.render(&error, false), expected);
    assert!(sources.render(&error, true).contains("\x1b["));
    assert_eq!(sources.location(error.span.unwrap()).unwrap().to_string(), "model.stan:5:17");
    assert_eq!(sources.text(error.span.unwrap()), "sgima");
}

#[test]
fn an_error_with_no_place_in_these_sources_still_renders() {
    let sources = Sources::new("model.stan", "// é");
    let error = Error::data("`N` is missing").note("give it with --data");
    let foreign =
        [Span { file: 7, start: 0, end: 1 }, Span { file: 0, start: 4, end: 5 }, Span { file: 0, start: 0, end: 99 }];
    for span in foreign.map(Some).into_iter().chain([None]) {
        let shown = sources.render(&Error { span, ..error.clone() }, false);
        assert_eq!(shown, "error: `N` is missing\n = give it with --data\n");
    }
}

#[test]
fn a_byte_order_mark_crlf_and_latin_1_comments_are_read() {
    let (_folder, mut sources) =
        written(&[("model.stan", b"\xef\xbb\xbfdata { // Jos\xe9\r\n int N;\r\n real N; }\r\n")]);
    let error = stan::check(&mut sources).unwrap_err();
    assert_eq!(error.message, "`N` is already declared");
    assert_eq!(sources.location(error.span.unwrap()).unwrap().line, 3);
}

#[test]
fn includes_are_found_beside_the_program_beside_the_includer_and_in_given_directories() {
    let (folder, mut sources) = written(&[
        (
            "model.stan",
            "data {\n#include parts/a.stan\n}\nmodel { print(\n#include <c.stan>\n,\n#include /c.stan\n); }",
        ),
        ("parts/a.stan", "real a;\n#include \"b.stan\" // beside this file\n#include parts/d.stan"),
        ("parts/b.stan", "real b;"),
        ("parts/d.stan", "real d;"),
        ("elsewhere/c.stan", "a + b + d"),
    ]);
    let error = stan::check(&mut sources).unwrap_err();
    assert_eq!(error.message, "cannot find the included file `c.stan`");
    sources.add_include_directory(folder.path().join("elsewhere"));
    assert_eq!(stan::check(&mut sources).unwrap().data.len(), 3);
    assert_eq!(sources.files().count(), 5);
}

#[test]
fn an_error_in_an_included_file_points_there() {
    let (_folder, mut sources) =
        written(&[("model.stan", "data {\n#include part.stan\n}"), ("part.stan", "\n\nreal;")]);
    let error = stan::check(&mut sources).unwrap_err();
    assert!(sources.render(&error, false).contains("part.stan:3:5"));
}

#[test]
fn includes_that_cycle_or_multiply_are_refused() {
    let (_folder, mut sources) = written(&[("a.stan", "#include b/b.stan"), ("b/b.stan", "#include ../a.stan")]);
    assert_eq!(stan::check(&mut sources).unwrap_err().message, "`../a.stan` includes itself");

    let [many, more] = ["b", "c"].map(|name| format!("#include {name}\n").repeat(100));
    let (_folder, mut sources) = written(&[("a", many.clone()), ("b", more), ("c", String::new())]);
    assert_eq!(stan::check(&mut sources).unwrap_err().message, "the program is past the limit of 1000 includes");

    let (_folder, mut sources) = written(&[("a", many), ("b", " ".repeat(limits::PROGRAM_BYTES / 50))]);
    assert_eq!(stan::check(&mut sources).unwrap_err().message, "the program is past the limit of 8 MiB of text");
}

#[test]
fn a_file_of_bare_functions_can_be_checked() {
    let mut sources = Sources::new("helpers.stanfunctions", "real half(real x) { return x / 2; }");
    assert_eq!(stan::check(&mut sources).unwrap().functions[0].name, "half");
}

#[test]
fn a_missing_program_is_named() {
    let folder = TempDir::new().unwrap();
    let error = Sources::read(folder.path().join("absent.stan")).unwrap_err();
    assert!(error.message.starts_with("cannot read ") && error.message.contains("absent.stan"), "{error}");
}
