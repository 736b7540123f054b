//! Whatever the text, reading it ends in a tree or an error, on a small stack.

use manychain::error::ErrorKind;
use manychain::stan::{self, Sources, limits};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::{TOUR, check, error_cases};

/// Whether `text` is valid. An error must point into the text, and render.
fn is_valid(text: &str) -> bool {
    let mut sources = Sources::new("model.stan", text);
    let Err(error) = stan::check(&mut sources) else { return true };
    assert!(sources.render(&error, false).contains("model.stan:"), "{error} has no place in:\n{text}");
    false
}

#[test]
fn a_program_cut_short_is_valid_only_between_blocks() {
    for end in (TOUR.find("functions").unwrap() + 1..TOUR.len()).step_by(3) {
        let text = &TOUR[..end];
        assert_eq!(is_valid(text), text.trim_end().ends_with("\n}"), "{text}");
    }
}

/// Words, and single characters between them.
fn pieces(text: &str) -> Vec<&str> {
    let is_mark = |character: char| !character.is_alphanumeric() && character != '_';
    let split = |piece: &'_ str| piece.find(is_mark).unwrap_or(0);
    let halves = text.split_inclusive(is_mark).flat_map(|piece| <[&str; 2]>::from(piece.split_at(split(piece))));
    halves.filter(|piece| !piece.is_empty()).collect()
}

#[test]
fn mutated_programs_never_panic() {
    let programs: Vec<_> = error_cases().map(|(program, _)| pieces(program)).collect();
    let tour = pieces(TOUR);
    let vocabulary: Vec<_> = programs.iter().flatten().chain(&tour).copied().collect();
    let mut random = StdRng::seed_from_u64(1);
    let mut valid = 0;
    for round in 0..20_000 {
        let mut program = if round % 8 == 0 { &tour } else { programs.choose(&mut random).unwrap() }.clone();
        for _ in 0..random.random_range(1..3) {
            let [at, other] = [(); 2].map(|()| random.random_range(0..program.len()));
            match random.random_range(0..4) {
                0 => program[at] = "",
                1 => program[at] = vocabulary.choose(&mut random).unwrap(),
                2 => program.insert(at, vocabulary.choose(&mut random).unwrap()),
                _ => program.swap(at, other),
            }
        }
        valid += usize::from(is_valid(&program.concat()));
    }
    assert!(valid > 100, "only {valid} mutants got as far as a typed tree");
}

/// A program whose `model` has `before` and `after` around `middle`, each `count` times.
fn repeated((start, before, middle, after, end): (&str, &str, &str, &str, &str), count: usize) -> String {
    format!("data {{ vector[1] v; }} model {{ {start}{}{middle}{}{end} }}", before.repeat(count), after.repeat(count))
}

#[test]
fn programs_fit_a_small_stack_up_to_the_limits_and_are_refused_past_them() {
    let nested = [
        ("print(", "(", "1", ")", ");"),
        ("print(", "-", "1", "", ");"),
        ("print(", "exp(", "1", ")", ");"),
        ("print(", "2 ^ ", "1", "", ");"),
        ("print(", "1 ? 1 : ", "1", "", ");"),
        ("print(", "{1}[", "1", "]", ");"),
        ("print(", "{", "1", "}", ");"),
        ("", "{", ";", "}", ""),
        ("", "if (1) ", ";", "", ""),
        ("", "while (0) ", ";", "", ""),
        ("", "tuple(", "real", ",)", " t;"),
    ];
    let chained = [
        ("print(to_int(", "1.5 + ", "1", "", "));"),
        ("print(", "", "v", "'", ");"),
        ("print(", "", "v", "[:]", ");"),
        ("", "if (0) ; else ", ";", "", ""),
    ];
    let dimensions = [("array[", "1, ", "1", "", "] real x;")];
    let run = move || {
        for (shapes, limit) in
            [(&nested[..], limits::NESTING), (&chained, limits::TREE_HEIGHT), (&dimensions, limits::DIMENSIONS)]
        {
            for &shape in shapes {
                check(&repeated(shape, limit - 5)).unwrap_or_else(|error| panic!("{shape:?}: {error}"));
                let error = check(&repeated(shape, 20 * limit)).unwrap_err();
                assert_eq!(error.kind, ErrorKind::Unsupported, "{shape:?}");
                assert!(error.message.contains(&format!("limit of {limit} ")), "{shape:?}: {error}");
            }
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn chains_inside_chains_count_together() {
    let text = repeated(("print(", "(", "1", &format!("{})", " + 1".repeat(100)), ");"), 100);
    assert!(check(&text).unwrap_err().message.contains("operators or `else if` branches in a row"));
}

#[test]
fn a_short_text_cannot_make_a_huge_tree() {
    let wide = format!("model {{ tuple({}real) t; print({}t); }}", "real, ".repeat(5_000), "t, ".repeat(5_000));
    assert_eq!(check(&wide).unwrap_err().message, "the program is past the limit of 4000000 expressions");
}

#[test]
fn a_long_program_with_many_names_is_read() {
    let statements: String = (1..=30_000).map(|n| format!("real x{n} = x{} + 1;\n", n - 1)).collect();
    assert_eq!(check(&format!("model {{ real x0 = 0;\n{statements} }}")).unwrap().model.len(), 30_001);
}
