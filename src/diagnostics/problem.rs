//! The words of the verdict: what was seen, what it probably means, and what to try.

use std::fmt;

/// The most parameters that a sentence names.
const NAMED: usize = 4;

/// One reason not to trust a fit.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub cause: Cause,
    /// The parameters at fault, the worst first.
    pub parameters: Vec<String>,
    /// What was seen, and what it probably means.
    pub finding: String,
    /// What to try.
    pub advice: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Trajectories broke down somewhere, so that the chains avoid that region.
    Divergences,
    /// Chains settled in different places.
    SeparateModes,
    /// Chains ran away.
    Improper,
    /// Chains rejected one proposal after another.
    StuckChains,
    /// Chains still remember where they started.
    NotMixed,
    TooFewDraws,
    /// The GPU's arithmetic is not exact enough.
    Precision,
    Interrupted,
}

impl Problem {
    pub(crate) fn divergences(share: f64, parameters: Vec<String>, fixed_step: bool) -> Self {
        let finding = format!(
            "{} of the transitions diverged{}. The posterior is too sharply curved there for the chains to enter, \
             so the draws are biased.",
            percent(share),
            whereabouts(&parameters)
        );
        let advice = if fixed_step {
            "Try a smaller --step-size, or leave out --sampler hmc."
        } else {
            "In a hierarchical model try the non-centred form; otherwise try tighter priors, or --target-accept 0.99."
        };
        Self::new(Cause::Divergences, parameters, finding, advice)
    }

    pub(crate) fn stuck(share: f64, parameters: Vec<String>, fixed_step: bool) -> Self {
        let finding = format!(
            "Chains were stuck for {} of the run, rejecting every proposal{}. The step size does not suit the \
             posterior there.",
            percent(share),
            whereabouts(&parameters)
        );
        let advice = if fixed_step {
            "Try a smaller --step-size, or leave out --sampler hmc."
        } else {
            "Look for a scale that can shrink to zero, a jump in the density, or a bound that is not declared; \
             or try --target-accept 0.99."
        };
        Self::new(Cause::StuckChains, parameters, finding, advice)
    }

    pub(crate) fn separate_modes(rhat: f64, parameters: Vec<String>) -> Self {
        let finding = format!(
            "The posterior seems to have separate modes: chains settled at different values of {} and stayed there \
             (R-hat {rhat:.2}). The share of draws in each mode says nothing of its probability.",
            list(&parameters)
        );
        let advice = "If the modes are relabellings of each other, order or constrain the parameters; otherwise fit \
                      each from its own --init, or rule some out with a prior.";
        Self::new(Cause::SeparateModes, parameters, finding, advice)
    }

    pub(crate) fn improper(parameters: Vec<String>) -> Self {
        let finding = format!(
            "The posterior seems to be improper: the chains spread without limit in {}, which neither the data nor a \
             prior holds in place.",
            list(&parameters)
        );
        let advice = "Give each parameter a proper prior, and remove any that the model does not use or cannot tell \
                      apart from another.";
        Self::new(Cause::Improper, parameters, finding, advice)
    }

    pub(crate) fn not_mixed(rhat: f64, drifting: bool, parameters: Vec<String>) -> Self {
        let seen = if drifting { "were still drifting in" } else { "disagree about" };
        let finding = format!(
            "The chains have not mixed: they {seen} {} (R-hat {rhat:.3}), so the draws depend on where they started.",
            list(&parameters)
        );
        let advice = "Try a longer --warmup, a parameterisation in which these are less entangled, or tighter priors.";
        Self::new(Cause::NotMixed, parameters, finding, advice)
    }

    pub(crate) fn too_few_draws(ess: f64, needed: f64, parameters: Vec<String>, fixed_length: bool) -> Self {
        let finding = format!(
            "There are too few effective draws of {}: as few as {:.0}, where {needed:.0} are needed.",
            list(&parameters),
            ess.floor()
        );
        let advice = if fixed_length {
            "Ask for more --draws, or leave that out to sample until there are enough."
        } else {
            "The chains move too slowly to get there within the budget: reparameterise, lower --ess, or set --draws \
             to run for longer."
        };
        Self::new(Cause::TooFewDraws, parameters, finding, advice)
    }

    pub(crate) fn too_short(iterations: usize) -> Self {
        let finding = format!("Chains of length {iterations} are too short to show whether they have converged.");
        Self::new(Cause::TooFewDraws, Vec::new(), finding, "Ask for more --draws.")
    }

    /// The `shortfall` is a clause such as "its log density is off by 0.3".
    pub(crate) fn precision(shortfall: &str) -> Self {
        let finding = format!("The GPU's precision is not enough for this model, even at its widest: {shortfall}.");
        let advice = "Use --device cpu, or rescale the data and the parameters to be nearer one.";
        Self::new(Cause::Precision, Vec::new(), finding, advice)
    }

    pub(crate) fn interrupted(draws: usize) -> Self {
        let finding = match draws {
            0 => "The fit was interrupted before it had any draws.".to_owned(),
            _ => format!("The fit was interrupted after {draws} draws, before it had passed its checks."),
        };
        Self::new(Cause::Interrupted, Vec::new(), finding, "Let it run to the end for a verdict.")
    }

    /// Says why chains are slow that had to take small steps to keep from diverging.
    pub(crate) fn blame_small_steps(&mut self) {
        if matches!(self.cause, Cause::NotMixed | Cause::TooFewDraws) {
            self.advice = "Steps had to be small to keep the chains from diverging, which suggests a funnel. In a \
                           hierarchical model try the non-centred form; otherwise try tighter priors."
                .to_owned();
        }
    }

    fn new(cause: Cause, parameters: Vec<String>, finding: String, advice: &str) -> Self {
        Self { cause, parameters, finding, advice: advice.to_owned() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.finding, self.advice)
    }
}

fn list(names: &[String]) -> String {
    match names {
        [] => "the log density".to_owned(),
        [only] => only.clone(),
        [first @ .., last] if names.len() <= NAMED => format!("{} and {last}", first.join(", ")),
        _ => format!("{} and {} more", names[..NAMED - 1].join(", "), names.len() - (NAMED - 1)),
    }
}

fn whereabouts(names: &[String]) -> String {
    if names.is_empty() { String::new() } else { format!(", mostly at extreme values of {}", list(names)) }
}

fn percent(share: f64) -> String {
    format!("{:.*}%", if share < 0.01 { 2 } else { 1 }, 100.0 * share)
}
