//! The suite covers the library, and docs/stan-support.md describes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use manychain::lower::library;
use manychain::stan::builtin_names;

use super::suite::{Case, Topic, assert_none, topics};

/// The names in some Stan code.
fn words(code: &str) -> impl Iterator<Item = String> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned)
}

/// The names that the chosen cases use, themselves or through their topics' functions.
fn exercised(chosen: fn(&Case) -> bool) -> BTreeSet<String> {
    let in_topic = |topic: &Topic| -> Vec<String> {
        let cases = topic.cases().into_iter().filter(chosen);
        let mut names: Vec<_> = cases.flat_map(|case| words(&case.code).collect::<Vec<_>>()).collect();
        for function in topic.functions.split("\n}").collect::<Vec<_>>().iter().rev() {
            let code: String = function.lines().filter(|line| !line.starts_with("//")).collect();
            let name = code.split('(').next().and_then(|head| words(head).last()).unwrap_or_default();
            if names.contains(&name) {
                names.extend(words(&code));
            }
        }
        names
    };
    topics("cases").iter().flat_map(in_topic).collect()
}

fn supported() -> Vec<&'static str> {
    builtin_names().into_iter().filter(|name| library::supports(name)).collect()
}

#[test]
fn every_definition_type_checks() {
    let faults = library::names().into_iter().filter_map(|name| library::definitions(name).err());
    assert_none(&faults.map(|error| format!("{error:?}")).collect::<Vec<_>>());
}

#[test]
fn every_supported_function_has_a_case() {
    let mut names = exercised(|_| true);
    for topic in topics("draws") {
        names.extend(topic.lines.iter().flat_map(|(_, line)| words(line)).filter(|name| name.ends_with("_rng")));
    }
    let missing: Vec<_> = supported().into_iter().filter(|&name| !names.contains(name)).collect();
    assert!(missing.is_empty(), "these have no case in tests/functions: {}", missing.join(" "));
}

/// Names as a paragraph of code, in lines that fit.
fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut lines = vec![String::new()];
    for name in names {
        match lines.last_mut().filter(|line| line.len() + name.len() < 116) {
            Some(line) => *line += &format!(" {name}"),
            None => lines.push(format!(" {name}")),
        }
    }
    lines.iter().map(|line| format!("   {line}\n")).collect()
}

/// The part of the page that follows its marker.
fn generated_part() -> String {
    let (mut families, mut others) = (BTreeMap::<&str, Vec<&str>>::new(), Vec::new());
    for name in supported() {
        match name.rsplit_once('_') {
            Some((family, suffix @ ("lpdf" | "lpmf" | "cdf" | "lcdf" | "lccdf" | "rng"))) => {
                families.entry(family).or_default().push(suffix);
            }
            _ => others.push(name),
        }
    }
    let mut by_suffixes = BTreeMap::<String, Vec<&str>>::new();
    for (family, mut suffixes) in families {
        suffixes.sort_by_key(|suffix| !matches!(*suffix, "lpdf" | "lpmf"));
        by_suffixes.entry(format!("`_{}`", suffixes.join("` `_"))).or_default().push(family);
    }
    let rows = by_suffixes.iter().map(|(suffixes, families)| format!("| {suffixes} | {} |\n", families.join(", ")));
    let on_gpu = exercised(|case| !case.has_tag("cpu"));
    let cpu_only = supported().into_iter().filter(|&name| !name.ends_with("_rng") && !on_gpu.contains(name));
    let unsupported = builtin_names().into_iter().filter(|name| !library::supports(name));
    format!(
        "\n\n## Not supported\n\n{}\n## Checked on the CPU only\n\n{}\n\
         ## Distributions\n\n| Functions | Distributions |\n|---|---|\n{}\n## Other functions\n\n{}",
        listed(unsupported),
        listed(cpu_only),
        rows.collect::<String>(),
        listed(others),
    )
}

#[test]
fn the_page_of_supported_functions_is_fresh() {
    const MARKER: &str = "<!-- The rest is written by `MANYCHAIN_REWRITE=1 cargo test supported`. -->";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/stan-support.md");
    let page = fs::read_to_string(path).unwrap();
    let (introduction, _) = page.split_once(MARKER).expect("the page has its marker");
    let fresh = format!("{introduction}{MARKER}{}", generated_part());
    if std::env::var_os("MANYCHAIN_REWRITE").is_some() {
        fs::write(path, &fresh).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == fresh, "{path} is stale: set MANYCHAIN_REWRITE=1 to rewrite it");
}
