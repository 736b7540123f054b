//! Parses and type-checks arbitrary text, and renders the error. Nothing may panic.
//!
//! ```text
//! mkdir -p fuzz/corpus/check
//! cargo fuzz run --sanitizer none check fuzz/corpus/check tests/product/stan examples
//! ```

#![no_main]

use manychain::stan::{Sources, check};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut sources = Sources::new("fuzz.stan", text);
    if let Err(error) = check(&mut sources) {
        assert!(sources.render(&error, false).starts_with("error: "));
    }
});
