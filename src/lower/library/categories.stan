// Distributions over numbered categories, ordered or not.

// Categorical

real categorical_lpmf(int n, vector theta) {
  check_bounded(n, 1, size(theta));
  check_simplex(theta);
  return log(theta[n]);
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
// points about it. The last factors are worked out for all categories, so that rows can share them.
real ordered_logistic_lpmf(int k, real eta, vector c) {
  int cuts = size(c);
  check_bounded(k, 1, cuts + 1);
  require_cut_points(c);
  vector[cuts + 1] log_gaps = rep_vector(0, cuts + 1);
  for (j in 2:cuts) log_gaps[j] = log1m_exp(c[j - 1] - c[j]);
  return (k > 1 ? -log1p_exp(c[max(k - 1, 1)] - eta) : 0) + (k <= cuts ? -log1p_exp(eta - c[min(k, cuts)]) : 0)
         + log_gaps[k];
}

int ordered_logistic_rng(real eta, vector c) {
  check_finite(eta);
  return ordered_category(eta + draw_logistic_rng(), c);
}

real ordered_probit_lpmf(int k, real eta, vector c) {
  check_bounded(k, 1, size(c) + 1);
  require_cut_points(c);
  real below = c[max(k - 1, 1)] - eta;
  real above = c[min(k, size(c))] - eta;
  if (k == 1 || k > size(c)) return log_Phi(k == 1 ? above : -below);
  // The interval is mirrored into the lower half, where the normal's log cdf keeps its digits.
  int mirror = below + above > 0;
  return log_diff_exp(log_Phi(mirror ? -below : above), log_Phi(mirror ? -above : below));
}

int ordered_probit_rng(real eta, vector c) {
  check_finite(eta);
  return ordered_category(eta + draw_normal_rng(), c);
}
