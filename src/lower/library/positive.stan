// Continuous distributions with a lower bound.

// Lognormal

real lognormal_lpdf(real y, real mu, real sigma) {
  check_nonnegative(y);
  check_positive_finite(sigma);
  real log_y = log(y > 0 ? y : 1);
  return -0.5 * square(standardized(log_y, mu, sigma)) - log_y - log(sigma) - half_log_two_pi() + log_indicator(y > 0);
}

// The log of a tail's argument, with no derivative at the ends, where it would be zero times infinity.
real log_variate(real y) {
  check_nonnegative(y);
  if (!is_positive_finite(y)) return y > 0 ? positive_infinity() : negative_infinity();
  return log(y);
}

real lognormal_tail(real y, real mu, real sigma, int above) {
  return normal_tail(log_variate(y), mu, sigma, above);
}

real lognormal_lcdf(real y, real mu, real sigma) { return lognormal_tail(y, mu, sigma, 0); }
real lognormal_lccdf(real y, real mu, real sigma) { return lognormal_tail(y, mu, sigma, 1); }
real lognormal_cdf(real y, real mu, real sigma) { return exp(lognormal_tail(y, mu, sigma, 0)); }

real lognormal_rng(real mu, real sigma) {
  return exp(normal_rng(mu, sigma));
}

// Exponential

real exponential_lpdf(real y, real beta) {
  check_nonnegative(y);
  check_positive_finite(beta);
  return log(beta) - beta * y;
}

real exponential_tail(real y, real beta, int above) {
  check_nonnegative(y);
  check_positive_finite(beta);
  if (!is_finite(y) || (y == 0 && !above)) return certain_tail(y > 0, above);
  return above ? -beta * y : log1m_exp(-beta * y);
}

real exponential_lcdf(real y, real beta) { return exponential_tail(y, beta, 0); }
real exponential_lccdf(real y, real beta) { return exponential_tail(y, beta, 1); }
real exponential_cdf(real y, real beta) { return exp(exponential_tail(y, beta, 0)); }

real exponential_rng(real beta) {
  check_positive_finite(beta);
  return draw_exponential_rng() / beta;
}

// Gamma

real gamma_lpdf(real y, real alpha, real beta) {
  check_positive_finite(y);
  check_positive_finite(alpha);
  check_positive_finite(beta);
  return (alpha - 1) * log(y) - beta * y + alpha * log(beta) - lgamma_positive(alpha);
}

real gamma_tail(real y, real alpha, real beta, int above) {
  check_nonnegative(y);
  check_positive_finite(alpha);
  check_positive_finite(beta);
  if (!is_positive_finite(y)) return certain_tail(y > 0, above);
  return gamma_shape_tail(alpha, beta * y, above);
}

real gamma_lcdf(real y, real alpha, real beta) { return gamma_tail(y, alpha, beta, 0); }
real gamma_lccdf(real y, real alpha, real beta) { return gamma_tail(y, alpha, beta, 1); }
real gamma_cdf(real y, real alpha, real beta) { return exp(gamma_tail(y, alpha, beta, 0)); }

real gamma_rng(real alpha, real beta) {
  check_positive_finite(alpha);
  check_positive_finite(beta);
  return draw_gamma_rng(alpha) / beta;
}

// Chi-square

real chi_square_lpdf(real y, real nu) {
  check_nonnegative(y);
  check_positive_finite(nu);
  real shape = 0.5 * nu;
  return scaled(shape - 1, log(y)) - 0.5 * y - shape * log2() - lgamma_positive(shape);
}

real chi_square_tail(real y, real nu, int above) {
  check_positive_finite(nu);
  return gamma_tail(y, 0.5 * nu, 0.5, above);
}

real chi_square_lcdf(real y, real nu) { return chi_square_tail(y, nu, 0); }
real chi_square_lccdf(real y, real nu) { return chi_square_tail(y, nu, 1); }
real chi_square_cdf(real y, real nu) { return exp(chi_square_tail(y, nu, 0)); }

real chi_square_rng(real nu) {
  check_positive_finite(nu);
  return 2 * draw_gamma_rng(0.5 * nu);
}

// Inverse gamma

real inv_gamma_lpdf(real y, real alpha, real beta) {
  check_not_nan(y);
  check_positive_finite(alpha);
  check_positive_finite(beta);
  real x = y > 0 ? y : 1;
  return -(alpha + 1) * log(x) - beta / x + alpha * log(beta) - lgamma_positive(alpha) + log_indicator(y > 0);
}

real inv_gamma_tail(real y, real alpha, real beta, int above) {
  check_nonnegative(y);
  check_positive_finite(alpha);
  check_positive_finite(beta);
  if (!is_positive_finite(y)) return certain_tail(y > 0, above);
  return gamma_shape_tail(alpha, beta / y, !above);
}

real inv_gamma_lcdf(real y, real alpha, real beta) { return inv_gamma_tail(y, alpha, beta, 0); }
real inv_gamma_lccdf(real y, real alpha, real beta) { return inv_gamma_tail(y, alpha, beta, 1); }
real inv_gamma_cdf(real y, real alpha, real beta) { return exp(inv_gamma_tail(y, alpha, beta, 0)); }

real inv_gamma_rng(real alpha, real beta) {
  return 1 / gamma_rng(alpha, beta);
}

// Scaled inverse chi-square

real scaled_inv_chi_square_rate(real nu, real s) {
  check_positive_finite(nu);
  check_positive_finite(s);
  return 0.5 * nu * square(s);
}

real scaled_inv_chi_square_lpdf(real y, real nu, real s) {
  return inv_gamma_lpdf(y | 0.5 * nu, scaled_inv_chi_square_rate(nu, s));
}

real scaled_inv_chi_square_tail(real y, real nu, real s, int above) {
  return inv_gamma_tail(y, 0.5 * nu, scaled_inv_chi_square_rate(nu, s), above);
}

real scaled_inv_chi_square_lcdf(real y, real nu, real s) { return scaled_inv_chi_square_tail(y, nu, s, 0); }
real scaled_inv_chi_square_lccdf(real y, real nu, real s) { return scaled_inv_chi_square_tail(y, nu, s, 1); }
real scaled_inv_chi_square_cdf(real y, real nu, real s) { return exp(scaled_inv_chi_square_tail(y, nu, s, 0)); }

real scaled_inv_chi_square_rng(real nu, real s) {
  return inv_gamma_rng(0.5 * nu, scaled_inv_chi_square_rate(nu, s));
}

// Inverse chi-square

real inv_chi_square_lpdf(real y, real nu) {
  check_positive_finite(nu);
  return inv_gamma_lpdf(y | 0.5 * nu, 0.5);
}

real inv_chi_square_tail(real y, real nu, int above) {
  check_positive_finite(nu);
  return inv_gamma_tail(y, 0.5 * nu, 0.5, above);
}

real inv_chi_square_lcdf(real y, real nu) { return inv_chi_square_tail(y, nu, 0); }
real inv_chi_square_lccdf(real y, real nu) { return inv_chi_square_tail(y, nu, 1); }
real inv_chi_square_cdf(real y, real nu) { return exp(inv_chi_square_tail(y, nu, 0)); }

real inv_chi_square_rng(real nu) {
  return 1 / chi_square_rng(nu);
}

// Weibull

real weibull_lpdf(real y, real alpha, real sigma) {
  check_finite(y);
  check_positive_finite(alpha);
  check_positive_finite(sigma);
  real x = log(y < 0 ? 1 : y) - log(sigma);
  return scaled(alpha - 1, x) - exp(alpha * x) + log(alpha) - log(sigma) + log_indicator(y >= 0);
}

// alpha log(y / sigma), for the tails of the distributions that have a scale and a power.
real power_score(real y, real alpha, real sigma) {
  check_positive_finite(alpha);
  check_positive_finite(sigma);
  real log_y = log_variate(y);
  if (!is_finite(log_y)) return log_y;
  return alpha * (log_y - log(sigma));
}

real weibull_tail(real y, real alpha, real sigma, int above) {
  return hazard_tail(power_score(y, alpha, sigma), above);
}

real weibull_lcdf(real y, real alpha, real sigma) { return weibull_tail(y, alpha, sigma, 0); }
real weibull_lccdf(real y, real alpha, real sigma) { return weibull_tail(y, alpha, sigma, 1); }
real weibull_cdf(real y, real alpha, real sigma) { return exp(weibull_tail(y, alpha, sigma, 0)); }

real weibull_rng(real alpha, real sigma) {
  check_positive_finite(alpha);
  check_positive_finite(sigma);
  return sigma * draw_exponential_rng() ^ (1 / alpha);
}

// Frechet

real frechet_lpdf(real y, real alpha, real sigma) {
  check_positive(y);
  check_positive_finite(alpha);
  check_positive_finite(sigma);
  real x = alpha * (log(sigma) - log(y));
  return x - exp(x) - log(y) + log(alpha);
}

real frechet_tail(real y, real alpha, real sigma, int above) {
  check_positive(y);
  return hazard_tail(-power_score(y, alpha, sigma), !above);
}

real frechet_lcdf(real y, real alpha, real sigma) { return frechet_tail(y, alpha, sigma, 0); }
real frechet_lccdf(real y, real alpha, real sigma) { return frechet_tail(y, alpha, sigma, 1); }
real frechet_cdf(real y, real alpha, real sigma) { return exp(frechet_tail(y, alpha, sigma, 0)); }

real frechet_rng(real alpha, real sigma) {
  check_positive_finite(sigma);
  return sigma / weibull_rng(alpha, 1);
}

// Rayleigh

real rayleigh_lpdf(real y, real sigma) {
  check_positive(y);
  check_positive(sigma);
  return -0.5 * square(standardized(y, 0, sigma)) + log(y) - 2 * log(sigma);
}

real rayleigh_tail(real y, real sigma, int above) {
  return hazard_tail(power_score(y, 2, sigma) - log2(), above);
}

real rayleigh_lcdf(real y, real sigma) { return rayleigh_tail(y, sigma, 0); }
real rayleigh_lccdf(real y, real sigma) { return rayleigh_tail(y, sigma, 1); }
real rayleigh_cdf(real y, real sigma) { return exp(rayleigh_tail(y, sigma, 0)); }

real rayleigh_rng(real sigma) {
  return sqrt2() * weibull_rng(2, sigma);
}

// Log-logistic

real loglogistic_lpdf(real y, real alpha, real beta) {
  check_positive_finite(y);
  check_positive_finite(alpha);
  check_positive_finite(beta);
  real x = beta * (log(y) - log(alpha));
  return x - 2 * log1p_exp(x) - log(y) + log(beta);
}

real loglogistic_cdf(real y, real alpha, real beta) {
  check_positive_finite(alpha);
  check_positive_finite(beta);
  return inv_logit(power_score(y, beta, alpha));
}

real loglogistic_rng(real alpha, real beta) {
  check_positive_finite(alpha);
  check_positive_finite(beta);
  return alpha * exp(draw_logistic_rng() / beta);
}

// Pareto

real pareto_lpdf(real y, real y_min, real alpha) {
  check_not_nan(y);
  check_positive_finite(y_min);
  check_positive_finite(alpha);
  return -(alpha + 1) * log(y > 0 ? y : 1) + alpha * log(y_min) + log(alpha) + log_indicator(y >= y_min);
}

real pareto_tail(real y, real y_min, real alpha, int above) {
  check_nonnegative(y);
  check_positive_finite(y_min);
  check_positive_finite(alpha);
  if (y < y_min) return certain_tail(0, above);
  return pareto_type_2_tail(y, y_min, y_min, alpha, above);
}

real pareto_lcdf(real y, real y_min, real alpha) { return pareto_tail(y, y_min, alpha, 0); }
real pareto_lccdf(real y, real y_min, real alpha) { return pareto_tail(y, y_min, alpha, 1); }
real pareto_cdf(real y, real y_min, real alpha) { return exp(pareto_tail(y, y_min, alpha, 0)); }

real pareto_rng(real y_min, real alpha) {
  check_positive_finite(y_min);
  return pareto_type_2_rng(y_min, y_min, alpha);
}

// Pareto type 2

real pareto_type_2_lpdf(real y, real mu, real lambda, real alpha) {
  check_greater_or_equal(y, mu);
  check_positive_finite(lambda);
  check_positive_finite(alpha);
  return -(alpha + 1) * log1p(standardized(y, mu, lambda)) + log(alpha) - log(lambda);
}

real pareto_type_2_tail(real y, real mu, real lambda, real alpha, int above) {
  check_greater_or_equal(y, mu);
  check_positive_finite(lambda);
  check_positive_finite(alpha);
  if (!is_finite(y)) return certain_tail(1, above);
  return exponential_tail(log1p(standardized(y, mu, lambda)), alpha, above);
}

real pareto_type_2_lcdf(real y, real mu, real lambda, real alpha) {
  return pareto_type_2_tail(y, mu, lambda, alpha, 0);
}

real pareto_type_2_lccdf(real y, real mu, real lambda, real alpha) {
  return pareto_type_2_tail(y, mu, lambda, alpha, 1);
}

real pareto_type_2_cdf(real y, real mu, real lambda, real alpha) {
  return exp(pareto_type_2_tail(y, mu, lambda, alpha, 0));
}

real pareto_type_2_rng(real mu, real lambda, real alpha) {
  check_positive_finite(lambda);
  check_positive_finite(alpha);
  return located(expm1(draw_exponential_rng() / alpha), mu, lambda);
}
