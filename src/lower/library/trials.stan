// Distributions of a bounded count.

// Bernoulli

real bernoulli_lpmf(int n, real theta) {
  check_bounded(n, 0, 1);
  check_probability(theta);
  return n == 1 ? log(theta) : log1p(-theta);
}

real bernoulli_tail(int n, real theta, int above) {
  check_probability(theta);
  if (n != 0) return certain_tail(n > 0, above);
  return above ? log(theta) : log1p(-theta);
}

real bernoulli_lcdf(int n, real theta) { return bernoulli_tail(n, theta, 0); }
real bernoulli_lccdf(int n, real theta) { return bernoulli_tail(n, theta, 1); }

real bernoulli_cdf(int n, real theta) {
  check_probability(theta);
  return n == 0 ? 1 - theta : n > 0;
}

int bernoulli_rng(real theta) {
  check_probability(theta);
  return draw_uniform_rng() < theta;
}

real bernoulli_logit_lpmf(int n, real alpha) {
  check_bounded(n, 0, 1);
  return -log1p_exp((1 - 2 * n) * alpha);
}

int bernoulli_logit_rng(real alpha) {
  check_finite(alpha);
  return draw_logistic_rng() < alpha;
}

// Binomial

// The clamps change no value. They stop the infinite slope of an outcome that has no chance and did not happen.
real binomial_lpmf(int n, int N, real theta) {
  check_nonnegative(N);
  check_bounded(n, 0, N);
  check_probability(theta);
  return scaled(n, log(max(theta, 0.0))) + scaled(N - n, log1p(-min(theta, 1.0))) + lchoose(N, n);
}

real binomial_tail(int n, int N, real theta, int above) {
  check_nonnegative(N);
  check_probability(theta);
  if (n < 0 || n >= N) return certain_tail(n >= 0, above);
  return beta_shape_tail(n + 1, N - n, theta, 1 - theta, !above);
}

real binomial_lcdf(int n, int N, real theta) { return binomial_tail(n, N, theta, 0); }
real binomial_lccdf(int n, int N, real theta) { return binomial_tail(n, N, theta, 1); }
real binomial_cdf(int n, int N, real theta) { return exp(binomial_tail(n, N, theta, 0)); }

int binomial_rng(int N, real theta) {
  check_nonnegative(N);
  check_probability(theta);
  return truncated(draw_binomial_rng(N, theta));
}

// Counting the rarer outcome keeps the two terms from cancelling.
real binomial_logit_lpmf(int n, int N, real alpha) {
  check_nonnegative(N);
  check_bounded(n, 0, N);
  real x = (1 - 2 * (n > N - n)) * alpha;
  return min(n, N - n) * x - N * log1p_exp(x) + lchoose(N, n);
}

// Beta-binomial

real beta_binomial_lpmf(int n, int N, real alpha, real beta) {
  check_nonnegative(N);
  check_positive_finite(alpha);
  check_positive_finite(beta);
  int k = max(0, min(n, N));
  return log_multichoose(k, alpha) + log_multichoose(N - k, beta) - log_multichoose(N, alpha + beta)
         + log_indicator(k == n);
}

// The log of the chance that a beta(a, b) variable exceeds a beta(c, d) one, whose mean must be no less.
// Raising b or c by one lowers the chance by a known amount (by parts, as for the incomplete beta function),
// so the chance is the sum of those amounts. The sum's derivatives are carried along with it.
real log_beta_overtakes(real a, real b, real c, real d) {
  vector[4] shapes = [a, b, c, d]';
  vector[4] at = value_of(shapes);
  real term = 1 / at[2];
  vector[4] term_slopes = [0, -term, 0, 0]';
  real total = term;
  vector[4] total_slopes = term * term_slopes;
  int raised = 2;
  while (term > 1e-17 * total) {
    int next = 5 - raised;
    real same_side = at[raised] + at[raised == 2 ? 1 : 4];
    real same_end = at[raised] + at[raised == 2 ? 4 : 1];
    real all = sum(at);
    term *= same_side / all * (same_end / at[next]);
    term_slopes -= 1 / all;
    term_slopes[raised] += 1 / same_side + 1 / same_end;
    term_slopes[raised == 2 ? 1 : 4] += 1 / same_side;
    term_slopes[raised == 2 ? 4 : 1] += 1 / same_end;
    term_slopes[next] -= 1 / at[next];
    total += term;
    total_slopes += term * term_slopes;
    at[raised] += 1;
    raised = next;
  }
  return lbeta(a + c, b + d) - lbeta(a, b) - lbeta(c, d) + log(total)
         + dot_product(total_slopes, shapes - value_of(shapes)) / total;
}

// The log of the chance that a beta(a, b) variable is below a beta(c, d) one, or not.
real beta_race_tail(real a, real b, real c, real d, int below) {
  int behind = a * d <= b * c;
  real log_upset = log_beta_overtakes(behind ? a : c, behind ? b : d, behind ? c : a, behind ? d : b);
  return behind == below ? log1m_exp(log_upset) : log_upset;
}

real beta_binomial_tail(int n, int N, real alpha, real beta, int above) {
  check_nonnegative(N);
  check_positive_finite(alpha);
  check_positive_finite(beta);
  if (n < 0 || n >= N) return certain_tail(n >= 0, above);
  return beta_race_tail(n + 1, N - n, alpha, beta, above);
}

real beta_binomial_lcdf(int n, int N, real alpha, real beta) { return beta_binomial_tail(n, N, alpha, beta, 0); }
real beta_binomial_lccdf(int n, int N, real alpha, real beta) { return beta_binomial_tail(n, N, alpha, beta, 1); }
real beta_binomial_cdf(int n, int N, real alpha, real beta) { return exp(beta_binomial_tail(n, N, alpha, beta, 0)); }

int beta_binomial_rng(int N, real alpha, real beta) {
  return binomial_rng(N, beta_rng(alpha, beta));
}

// Hypergeometric

real hypergeometric_lpmf(int n, int N, int a, int b) {
  check_bounded(N, 0, a + b);
  check_bounded(n, max(0, N - b), min(a, N));
  return lchoose(a, n) + lchoose(b, N - n) - lchoose(a + b, N);
}

// By inversion, from a count below which lies less than exp(-50) of the mass.
int hypergeometric_rng(int N, int a, int b) {
  check_positive(a);
  check_positive(b);
  check_bounded(N, 1, a + b);
  real expected = 1.0 * N * a / (a + b);
  int n = max(max(0, N - b), truncated(expected - 10 * sqrt(expected)));
  real left = draw_uniform_rng();
  while (n < min(a, N)) {
    left -= exp(hypergeometric_lpmf(n | N, a, b));
    if (!(left > 0)) break;
    n += 1;
  }
  return n;
}

// Discrete range

real discrete_range_size(int l, int u) {
  check_greater_or_equal(u, l);
  return 1.0 + u - l;
}

real discrete_range_lpmf(int y, int l, int u) {
  return -log(discrete_range_size(l, u)) + log_indicator(y >= l && y <= u);
}

real discrete_range_tail(int y, int l, int u, int above) {
  real count = discrete_range_size(l, u);
  if (y < l || y >= u) return certain_tail(y >= l, above);
  return log((above ? 1.0 * u - y : 1.0 + y - l) / count);
}

real discrete_range_lcdf(int y, int l, int u) { return discrete_range_tail(y, l, u, 0); }
real discrete_range_lccdf(int y, int l, int u) { return discrete_range_tail(y, l, u, 1); }
real discrete_range_cdf(int y, int l, int u) { return exp(discrete_range_tail(y, l, u, 0)); }

int discrete_range_rng(int l, int u) {
  return truncated(l + floor(discrete_range_size(l, u) * draw_uniform_rng()));
}
