// Distributions over numbered categories, ordered or not.

// Categorical

real categorical_lpmf(int n, vector theta) {
  return categorical_lpmf({n} | theta);
}

real categorical_lpmf(array[] int n, vector theta) {
  check_bounded(n, 1, size(theta));
  check_simplex(theta);
  return sum(log(theta[n]));
}

// A category in proportion to its weight. One with no weight is never drawn, whatever the rounding.
int draw_category_rng(vector weights) {
  real left = draw_uniform_rng() * sum(weights);
  int category = 1;
  for (k in 1:size(weights)) {
    if (left > 0 && weights[k] > 0) category = k;
    left -= weights[k];
  }
  return category;
}

int categorical_rng(vector theta) {
  check_simplex(theta);
  return draw_category_rng(theta);
}

real categorical_logit_lpmf(int n, vector beta) {
  check_bounded(n, 1, size(beta));
  return beta[n] - log_sum_exp(beta);
}

real categorical_logit_lpmf(array[] int n, vector beta) {
  check_bounded(n, 1, size(beta));
  return sum(beta[n]) - size(n) * log_sum_exp(beta);
}

int categorical_logit_rng(vector beta) {
  check_finite(beta);
  return draw_category_rng(softmax(beta));
}

// Ordered

void require_cut_points(vector c) {
  if (size(c) == 0) reject("there must be at least one cut point");
  check_ordered(c);
  check_finite(c);
}

// The category in which a latent value falls.
int ordered_category(real latent, vector c) {
  require_cut_points(c);
  int category = 1;
  for (cut in c) category += latent > cut;
  return category;
}

// The chance of a category is inv_logit(above - eta) inv_logit(eta - below) (1 - exp(below - above)), for the cut
// points about it. These are the factors that hold eta.
real ordered_logistic_kernel(int k, real eta, vector c) {
  check_bounded(k, 1, size(c) + 1);
  return (k > 1 ? -log1p_exp(c[max(k - 1, 1)] - eta) : 0) + (k <= size(c) ? -log1p_exp(eta - c[min(k, size(c))]) : 0);
}

real ordered_logistic_gap(int k, vector c) {
  return k > 1 && k <= size(c) ? log1m_exp(c[max(k - 1, 1)] - c[min(k, size(c))]) : 0;
}

real ordered_logistic_lpmf(int k, real eta, vector c) {
  require_cut_points(c);
  return ordered_logistic_kernel(k, eta, c) + ordered_logistic_gap(k, c);
}

void require_one_each(array[] int k, vector eta) {
  if (size(k) != size(eta)) fatal_error("there are ", size(k), " outcomes but ", size(eta), " linear predictors");
}

real ordered_logistic_lpmf(array[] int k, vector eta, vector c) {
  require_one_each(k, eta);
  require_cut_points(c);
  vector[size(c) + 1] gaps;
  for (j in 1:size(c) + 1) gaps[j] = ordered_logistic_gap(j, c);
  real total = 0;
  for (i in 1:size(k)) total += ordered_logistic_kernel(k[i], eta[i], c) + gaps[k[i]];
  return total;
}

int ordered_logistic_rng(real eta, vector c) {
  check_finite(eta);
  return ordered_category(eta + draw_logistic_rng(), c);
}

real ordered_probit_kernel(int k, real eta, vector c) {
  check_bounded(k, 1, size(c) + 1);
  real below = c[max(k - 1, 1)] - eta;
  real above = c[min(k, size(c))] - eta;
  if (k == 1 || k > size(c)) return log_Phi(k == 1 ? above : -below);
  // The interval is mirrored into the lower half, where the normal's log cdf keeps its digits.
  int mirror = below + above > 0;
  return log_diff_exp(log_Phi(mirror ? -below : above), log_Phi(mirror ? -above : below));
}

real ordered_probit_lpmf(int k, real eta, vector c) {
  require_cut_points(c);
  return ordered_probit_kernel(k, eta, c);
}

real ordered_probit_lpmf(array[] int k, vector eta, vector c) {
  require_one_each(k, eta);
  require_cut_points(c);
  real total = 0;
  for (i in 1:size(k)) total += ordered_probit_kernel(k[i], eta[i], c);
  return total;
}

int ordered_probit_rng(real eta, vector c) {
  check_finite(eta);
  return ordered_category(eta + draw_normal_rng(), c);
}
