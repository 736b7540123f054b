//! Each `_rng` function against a cdf.

use manychain::data::Data;
use rayon::prelude::*;

use super::generate;
use super::suite::{assert_none, chosen_topics, compile};

const DRAWS: usize = 4000;
/// The Kolmogorov-Smirnov distance, times the root of the number of draws, that chance passes once in 50,000 times.
const CRITICAL: f64 = 2.4;

/// How far the cdf at the draws is from uniform. A discrete draw is spread evenly over its step.
fn distance(line: &str, functions: &str) -> Result<f64, String> {
    let (draw, cdf) = line.split_once(" ~ ").ok_or("expected `~`")?;
    let spread = match draw.contains("int n =") {
        true => format!("n -= 1; u[draw_] += uniform_rng(0, 1) * (({cdf}) - u[draw_]);"),
        false => String::new(),
    };
    let source = format!(
        "functions {{\n{functions}}}\ngenerated quantities {{\n  vector[{DRAWS}] u;\n  \
         for (draw_ in 1:{DRAWS}) {{ {draw}; u[draw_] = {cdf}; {spread} }}\n}}\n"
    );
    let model = compile(&source, &Data::new()).map_err(|refusal| refusal.to_string())?;
    let mut levels = generate(&model, &[]).map_err(|failure| failure.message)?;
    levels.sort_by(f64::total_cmp);
    let gaps = levels.iter().enumerate().map(|(rank, level)| (level - (rank as f64 + 0.5) / DRAWS as f64).abs());
    Ok(gaps.max_by(f64::total_cmp).ok_or("no draws")? * (DRAWS as f64).sqrt())
}

/// A line with no cdf has a bad argument, and gives the words that must name it.
fn refusal_fault(draw: &str, words: &str) -> Option<String> {
    let message = match compile(&format!("generated quantities {{ {draw}; }}"), &Data::new()) {
        Ok(model) => generate(&model, &[]).map_or_else(|failure| failure.message, |drawn| format!("drew {drawn:?}")),
        Err(refusal) => refusal.to_string(),
    };
    (!message.contains(words)).then_some(message)
}

fn fault(line: &str, functions: &str) -> Option<String> {
    if let Some((draw, words)) = line.split_once(" -> ") {
        return refusal_fault(draw, words);
    }
    match distance(line, functions) {
        Ok(distance) if distance < CRITICAL => None,
        Ok(distance) => Some(format!("the distance is {distance}")),
        Err(error) => Some(error),
    }
}

#[test]
fn draws_follow_their_distributions() {
    let mut faults = Vec::new();
    for topic in chosen_topics("draws") {
        let described = |(place, line): &(String, String)| {
            fault(line, &topic.functions).map(|fault| format!("{place}: {line}\n  {fault}"))
        };
        faults.par_extend(topic.lines.par_iter().filter_map(described));
    }
    assert_none(&faults);
}
