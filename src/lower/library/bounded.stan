// Continuous distributions on an interval or a circle.

// Uniform

real uniform_width(real alpha, real beta) {
  check_finite(alpha);
  check_finite(beta);
  check_greater(beta, alpha);
  return beta - alpha;
}

real uniform_lpdf(real y, real alpha, real beta) {
  check_not_nan(y);
  return -log(uniform_width(alpha, beta)) + log_indicator(y >= alpha && y <= beta);
}

real uniform_tail(real y, real alpha, real beta, int above) {
  check_not_nan(y);
  real width = uniform_width(alpha, beta);
  real inside = above ? value_of(beta) - value_of(y) : value_of(y) - value_of(alpha);
  if (inside <= 0 || y < alpha || y > beta) return log_indicator(inside > 0);
  return log((above ? beta - y : y - alpha) / width);
}

real uniform_lcdf(real y, real alpha, real beta) { return uniform_tail(y, alpha, beta, 0); }
real uniform_lccdf(real y, real alpha, real beta) { return uniform_tail(y, alpha, beta, 1); }
real uniform_cdf(real y, real alpha, real beta) { return exp(uniform_tail(y, alpha, beta, 0)); }

real uniform_rng(real alpha, real beta) {
  return alpha + uniform_width(alpha, beta) * draw_uniform_rng();
}

// Beta

real beta_lpdf(real y, real alpha, real beta) {
  check_probability(y);
  check_positive_finite(alpha);
  check_positive_finite(beta);
  return scaled(alpha - 1, log(y)) + scaled(beta - 1, log1p(-y)) - lbeta(alpha, beta);
}

real beta_tail(real y, real alpha, real beta, int above) {
  check_probability(y);
  check_positive_finite(alpha);
  check_positive_finite(beta);
  return beta_shape_tail(alpha, beta, y, 1 - y, above);
}

real beta_lcdf(real y, real alpha, real beta) { return beta_tail(y, alpha, beta, 0); }
real beta_lccdf(real y, real alpha, real beta) { return beta_tail(y, alpha, beta, 1); }
real beta_cdf(real y, real alpha, real beta) { return exp(beta_tail(y, alpha, beta, 0)); }

real beta_rng(real alpha, real beta) {
  return inv_logit(draw_logit_beta_rng(alpha, beta));
}

// Beta by mean and precision

void require_proportion(real mu, real kappa) {
  check_positive(mu);
  check_less(mu, 1);
  check_positive_finite(kappa);
}

real beta_proportion_lpdf(real y, real mu, real kappa) {
  require_proportion(mu, kappa);
  return beta_lpdf(y | mu * kappa, (1 - mu) * kappa);
}

real beta_proportion_tail(real y, real mu, real kappa, int above) {
  require_proportion(mu, kappa);
  return beta_tail(y, mu * kappa, (1 - mu) * kappa, above);
}

real beta_proportion_lcdf(real y, real mu, real kappa) { return beta_proportion_tail(y, mu, kappa, 0); }
real beta_proportion_lccdf(real y, real mu, real kappa) { return beta_proportion_tail(y, mu, kappa, 1); }

real beta_proportion_rng(real mu, real kappa) {
  require_proportion(mu, kappa);
  return beta_rng(mu * kappa, (1 - mu) * kappa);
}

// Von Mises

// kappa (cos(angle) - 1), which does not cancel near the mode.
real von_mises_kernel(real angle, real kappa) {
  return -2 * kappa * square(sin(0.5 * angle));
}

// The log of the integral of the kernel's exponential between two distances from the mode, near < far <= pi.
real von_mises_slope_mass(real near, real far, real kappa) {
  array[24] real nodes = legendre_nodes();
  array[24] real weights = legendre_weights();
  real reach = square(sin(0.5 * value_of(near))) + 18.5 / value_of(kappa);
  real width = (reach < square(sin(0.5 * far)) ? 2 * asin(sqrt(reach)) : far) - near;
  real total = 0;
  for (i in 1:24) {
    real half_step = 0.5 * width * nodes[i];
    total += weights[i] * exp(-2 * kappa * sin(half_step) * sin(near + half_step));
  }
  return log(total * width) + von_mises_kernel(near, kappa);
}

real von_mises_log_normalizer(real kappa) {
  check_nonnegative_finite(kappa);
  return von_mises_slope_mass(0, pi(), kappa) + log2();
}

real von_mises_lpdf(real y, real mu, real kappa) {
  return von_mises_kernel(y - mu, kappa) - von_mises_log_normalizer(kappa);
}

// The distribution is cut open at pi, wherever its mode is. An arc is summed slope by slope.
real von_mises_tail(real y, real mu, real kappa, int above) {
  check_bounded(y, -pi(), pi());
  check_finite(mu);
  check_positive_finite(kappa);
  if (abs(y) == pi()) return certain_tail(y > 0, above);
  real from = (above ? y : -pi()) - mu;
  real to = (above ? pi() : y) - mu;
  real first = floor(value_of(from) / pi());
  real total = negative_infinity();
  for (j in 0:3) {
    real slope = first + j;
    real stop = to <= (slope + 1) * pi() ? to : (slope + 1) * pi();
    if (stop > from) {
      real peak = 2 * floor(0.5 * (slope + 1));
      real near = peak > slope ? peak * pi() - stop : from - peak * pi();
      total = log_sum_exp(total, von_mises_slope_mass(near, near + (stop - from), kappa));
      from = stop;
    }
  }
  return total - von_mises_log_normalizer(kappa);
}

real von_mises_lcdf(real y, real mu, real kappa) { return von_mises_tail(y, mu, kappa, 0); }
real von_mises_lccdf(real y, real mu, real kappa) { return von_mises_tail(y, mu, kappa, 1); }
real von_mises_cdf(real y, real mu, real kappa) { return exp(von_mises_tail(y, mu, kappa, 0)); }

// Best and Fisher (1979), with a wrapped Cauchy proposal, in half angles so that no concentration cancels.
real von_mises_rng(real mu, real kappa) {
  check_finite(mu);
  check_nonnegative_finite(kappa);
  real root = hypot(1, 2 * kappa);
  real least = 0.5 + 0.5 / (root + 2 * kappa);
  real spread = sqrt(least / (least + 2 * kappa));
  real angle;
  while (1) {
    angle = 2 * atan(spread * cauchy_rng(0, 1));
    real c = least - von_mises_kernel(angle, kappa);
    if (!(log(c / draw_uniform_rng()) + 1 - c < 0)) break;
  }
  return angle + mu - 2 * pi() * floor(mu / (2 * pi()));
}
