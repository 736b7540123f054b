//! Fits a program written in place to data built in Rust: `cargo run --release --example coin`.

use manychain::{DEFAULT_QUANTILES, Data, Options, Program};

const COIN: &str = "
    data { int N; array[N] int<lower=0, upper=1> heads; }
    parameters { real<lower=0, upper=1> bias; }
    model { heads ~ bernoulli(bias); }
    generated quantities { int heads_in_100 = binomial_rng(100, bias); }
";

fn main() -> manychain::Result<()> {
    let heads = [1, 0, 0, 1, 1, 1, 0, 1, 1, 1];
    let data = Data::new().with("N", heads.len()).with("heads", heads);
    let fit = Program::new(COIN)?.sample(&data, &Options { seed: 1, ..Options::default() })?;
    for problem in fit.problems() {
        eprintln!("{problem}");
    }
    println!("{}", fit.summaries(&["bias", "heads_in_100"], &DEFAULT_QUANTILES)?);

    let favours_heads = fit.draws("bias")?.map(|bias| f64::from(bias > 0.5)).mean();
    println!("\nThe coin favours heads with probability {favours_heads:.2}.");
    Ok(())
}
