//! Approximate quantiles of the distributions that the diagnostics' noise follows.

/// The standard normal's quantile, to 5e-4 (Abramowitz and Stegun, 26.2.23).
pub fn normal_quantile(probability: f64) -> f64 {
    let t = (-2.0 * probability.min(1.0 - probability).ln()).sqrt();
    let size = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
    size.copysign(probability - 0.5)
}

/// A chi-square's quantile over its degrees of freedom, where the normal's is `z` (Wilson and Hilferty, 1931).
pub fn chi_square_ratio(freedom: usize, z: f64) -> f64 {
    let variance = 2.0 / (9.0 * freedom.max(1) as f64);
    (1.0 - variance + z * variance.sqrt()).max(0.1).powi(3)
}
