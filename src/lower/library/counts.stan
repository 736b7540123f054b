// Distributions of a count with no upper bound.

// Poisson

// The clamp changes no value. It stops the infinite slope of the log at a rate of zero, where the count is zero.
real poisson_lpmf(int n, real lambda) {
  check_nonnegative(n);
  check_nonnegative(lambda);
  return scaled(n, log(is_positive_finite(lambda) ? lambda : 0)) - lambda - lgamma_positive(n + 1.0);
}

real poisson_tail(int n, real lambda, int above) {
  check_nonnegative(lambda);
  if (n < 0) return certain_tail(0, above);
  return gamma_shape_tail(n + 1.0, lambda, !above);
}

real poisson_lcdf(int n, real lambda) { return poisson_tail(n, lambda, 0); }
real poisson_lccdf(int n, real lambda) { return poisson_tail(n, lambda, 1); }
real poisson_cdf(int n, real lambda) { return exp(poisson_tail(n, lambda, 0)); }

int poisson_rng(real lambda) {
  check_nonnegative(lambda);
  check_less(lambda, 1073741824);
  return draw_count_rng(lambda);
}

real poisson_log_lpmf(int n, real alpha) {
  check_nonnegative(n);
  return scaled(n, alpha) - exp(alpha) - lgamma_positive(n + 1.0);
}

int poisson_log_rng(real alpha) {
  check_finite(alpha);
  check_less(alpha, 30 * log2());
  return draw_count_rng(exp(alpha));
}

// Negative binomial

// Up to this count, terms that grow with the count may be left to cancel, which is cheaper.
int is_small_count(int n) {
  return n <= 100;
}

// The log of choose(n + r - 1, n).
real log_multichoose(int n, real r) {
  if (n == 0) return 0;
  if (is_small_count(n)) return lgamma_difference(r, n) - lgamma_positive(n + 1);
  return -lbeta(r, n) - log(n);
}

// The log chance of n failures before r successes, where a failure has the given log odds.
real failures_log_chance(int n, real r, real log_odds) {
  check_nonnegative(n);
  if (!is_small_count(n) && abs(log_odds) < 80) {
    return log_beta_kernel(r, n, inv_logit(-log_odds), inv_logit(log_odds)) - log(n);
  }
  return lgamma_difference(r, n) + n * log_odds - (n + r) * log1p_exp(log_odds) - lgamma_positive(n + 1.0);
}

real failures_tail(int n, real r, real log_odds, int above) {
  if (n < 0) return certain_tail(0, above);
  return beta_shape_tail(r, n + 1.0, inv_logit(-log_odds), inv_logit(log_odds), above);
}

int draw_failures_rng(real r, real log_odds) {
  return draw_count_rng(exp(draw_log_gamma_rng(r) + log_odds));
}

real neg_binomial_log_odds(real alpha, real beta) {
  check_positive_finite(alpha);
  check_positive_finite(beta);
  return -log(beta);
}

real neg_binomial_lpmf(int n, real alpha, real beta) {
  return failures_log_chance(n, alpha, neg_binomial_log_odds(alpha, beta));
}

real neg_binomial_tail(int n, real alpha, real beta, int above) {
  return failures_tail(n, alpha, neg_binomial_log_odds(alpha, beta), above);
}

real neg_binomial_lcdf(int n, real alpha, real beta) { return neg_binomial_tail(n, alpha, beta, 0); }
real neg_binomial_lccdf(int n, real alpha, real beta) { return neg_binomial_tail(n, alpha, beta, 1); }
real neg_binomial_cdf(int n, real alpha, real beta) { return exp(neg_binomial_tail(n, alpha, beta, 0)); }

int neg_binomial_rng(real alpha, real beta) {
  return draw_failures_rng(alpha, neg_binomial_log_odds(alpha, beta));
}

// Negative binomial by mean and dispersion

real neg_binomial_2_log_odds(real mu, real phi) {
  check_positive_finite(mu);
  check_positive_finite(phi);
  return log(mu) - log(phi);
}

real neg_binomial_2_lpmf(int n, real mu, real phi) {
  return failures_log_chance(n, phi, neg_binomial_2_log_odds(mu, phi));
}

real neg_binomial_2_tail(int n, real mu, real phi, int above) {
  return failures_tail(n, phi, neg_binomial_2_log_odds(mu, phi), above);
}

real neg_binomial_2_lcdf(int n, real mu, real phi) { return neg_binomial_2_tail(n, mu, phi, 0); }
real neg_binomial_2_lccdf(int n, real mu, real phi) { return neg_binomial_2_tail(n, mu, phi, 1); }
real neg_binomial_2_cdf(int n, real mu, real phi) { return exp(neg_binomial_2_tail(n, mu, phi, 0)); }

int neg_binomial_2_rng(real mu, real phi) {
  return draw_failures_rng(phi, neg_binomial_2_log_odds(mu, phi));
}

real neg_binomial_2_log_lpmf(int n, real eta, real phi) {
  check_positive_finite(phi);
  return failures_log_chance(n, phi, eta - log(phi));
}

int neg_binomial_2_log_rng(real eta, real phi) {
  check_finite(eta);
  check_positive_finite(phi);
  return draw_failures_rng(phi, eta - log(phi));
}

// Beta negative binomial

void require_beta_neg_binomial(real r, real alpha, real beta) {
  check_positive_finite(r);
  check_positive_finite(alpha);
  check_positive_finite(beta);
}

real beta_neg_binomial_lpmf(int n, real r, real alpha, real beta) {
  check_nonnegative(n);
  require_beta_neg_binomial(r, alpha, beta);
  return log_multichoose(n, beta) + lbeta(n + r, alpha + beta) - lbeta(r, alpha);
}

real beta_neg_binomial_tail(int n, real r, real alpha, real beta, int above) {
  require_beta_neg_binomial(r, alpha, beta);
  if (n < 0) return certain_tail(0, above);
  return beta_race_tail(r, n + 1.0, alpha, beta, !above);
}

real beta_neg_binomial_lcdf(int n, real r, real alpha, real beta) {
  return beta_neg_binomial_tail(n, r, alpha, beta, 0);
}

real beta_neg_binomial_lccdf(int n, real r, real alpha, real beta) {
  return beta_neg_binomial_tail(n, r, alpha, beta, 1);
}

real beta_neg_binomial_cdf(int n, real r, real alpha, real beta) {
  return exp(beta_neg_binomial_tail(n, r, alpha, beta, 0));
}

int beta_neg_binomial_rng(real r, real alpha, real beta) {
  check_positive_finite(r);
  return draw_failures_rng(r, -draw_logit_beta_rng(alpha, beta));
}

// Yule-Simon

real yule_simon_lpmf(int n, real alpha) {
  check_greater_or_equal(n, 1);
  check_positive_finite(alpha);
  return lbeta(n, alpha + 1) + log(alpha);
}

real yule_simon_tail(int n, real alpha, int above) {
  check_positive_finite(alpha);
  if (n < 1) return certain_tail(0, above);
  real log_above = log(n) + lbeta(n, alpha + 1);
  return above ? log_above : log1m_exp(log_above);
}

real yule_simon_lcdf(int n, real alpha) { return yule_simon_tail(n, alpha, 0); }
real yule_simon_lccdf(int n, real alpha) { return yule_simon_tail(n, alpha, 1); }
real yule_simon_cdf(int n, real alpha) { return exp(yule_simon_tail(n, alpha, 0)); }

int yule_simon_rng(real alpha) {
  return 1 + beta_neg_binomial_rng(1, alpha, 1);
}
