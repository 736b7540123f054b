// Distributions of simplexes, and of counts shared among categories.

real log_multivariate_beta(vector alpha) {
  check_positive(alpha);
  return sum(lgamma_positive(alpha)) - lgamma_positive(sum(alpha));
}

real dirichlet_kernel(vector theta, vector alpha) {
  check_size(alpha, size(theta));
  check_simplex(theta);
  return sum(scaled(alpha - 1, log(theta)));
}

real dirichlet_lpdf(vector theta, vector alpha) {
  return dirichlet_kernel(theta, alpha) - log_multivariate_beta(alpha);
}

real dirichlet_lpdf(array[] vector theta, vector alpha) {
  real total = 0;
  for (n in 1:size(theta)) total += dirichlet_kernel(theta[n], alpha);
  return total - size(theta) * log_multivariate_beta(alpha);
}

real dirichlet_lpdf(array[] vector theta, array[] vector alpha) {
  check_count(alpha, size(theta));
  real total = 0;
  for (n in 1:size(theta)) total += dirichlet_lpdf(theta[n] | alpha[n]);
  return total;
}

// Gamma(a) is Gamma(a + 1) U^(1/a), whose logarithm does not underflow for a small shape.
vector dirichlet_rng(vector alpha) {
  check_positive_finite(alpha);
  vector[size(alpha)] log_gammas;
  for (k in 1:size(alpha)) log_gammas[k] = log(draw_gamma_rng(alpha[k] + 1)) + log(draw_uniform_rng()) / alpha[k];
  return softmax(log_gammas);
}

real log_multinomial_coefficient(array[] int y) {
  check_nonnegative(y);
  return lgamma_positive(sum(to_vector(y)) + 1) - sum(lgamma_positive(to_vector(y) + 1));
}

real multinomial_lpmf(array[] int y, vector theta) {
  check_size(theta, size(y));
  check_simplex(theta);
  return sum(scaled(to_vector(y), log(theta))) + log_multinomial_coefficient(y);
}

real multinomial_logit_lpmf(array[] int y, vector gamma) {
  check_size(gamma, size(y));
  return sum(scaled(to_vector(y), log_softmax(gamma))) + log_multinomial_coefficient(y);
}

// Each count is binomial, given those before it.
array[] int multinomial_rng(vector theta, int trials) {
  check_simplex(theta);
  check_nonnegative(trials);
  vector[size(theta)] tails = reverse(cumulative_sum(reverse(theta)));
  array[size(theta)] int counts;
  int left = trials;
  for (k in 1:size(theta)) {
    counts[k] = left > 0 ? truncated(draw_binomial_rng(left, theta[k] / tails[k])) : 0;
    left -= counts[k];
  }
  return counts;
}

array[] int multinomial_logit_rng(vector gamma, int trials) {
  return multinomial_rng(softmax(gamma), trials);
}

// The logarithm of count! Gamma(alpha) / Gamma(alpha + count), in a form that does not cancel for a large alpha.
real log_urn_weight(real alpha, int count) {
  return count > 0 ? log(count) + lbeta(alpha, count) : 0;
}

real dirichlet_multinomial_lpmf(array[] int y, vector alpha) {
  check_size(alpha, size(y));
  check_nonnegative(y);
  check_positive_finite(alpha);
  real total = 0;
  for (k in 1:size(y)) total += log_urn_weight(alpha[k], y[k]);
  return log_urn_weight(sum(alpha), sum(y)) - total;
}

array[] int dirichlet_multinomial_rng(vector alpha, int trials) {
  return multinomial_rng(dirichlet_rng(alpha), trials);
}
