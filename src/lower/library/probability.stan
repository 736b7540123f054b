// What the univariate distributions share.
//
// A distribution's `NAME_tail` is the log of the chance of exceeding `y` if `above` is true, and of not exceeding it
// otherwise. Each tail is worked out directly, since one less the other would lose the small one.

real half_log_two_pi() {
  return 0.91893853320467274;
}

// As a term of a density, this marks its support. For mixtures, the other terms must keep finite derivatives outside.
real log_indicator(int holds) {
  return holds ? 0 : negative_infinity();
}

// A tail at a point that has all of the mass at or below it (`past`), or none.
real certain_tail(int past, int above) {
  return log_indicator(past != above);
}

int is_positive_finite(real y) {
  return y > 0 && is_finite(y);
}

// The reciprocal is a factor of its own, so that rows with one scale share one division.
real standardized(real y, real mu, real sigma) {
  return (y - mu) * (1 / sigma);
}

// The standardized argument of a tail. An infinite one has no derivative, which would be zero times infinity.
real tail_score(real y, real mu, real sigma) {
  check_not_nan(y);
  check_finite(mu);
  check_positive_finite(sigma);
  if (!is_finite(y)) return value_of(y);
  return standardized(y, mu, sigma);
}

// A standard draw, moved and stretched.
real located(real z, real mu, real sigma) {
  check_finite(mu);
  check_positive_finite(sigma);
  return mu + sigma * z;
}

// A tail of the standard exponential at exp(x).
real hazard_tail(real x, int above) {
  if (above) return -exp(x);
  if (x < -18) return x - 0.5 * exp(x);
  if (x > 7) return 0;
  return log1m_exp(-exp(x));
}

// A tail of the beta distribution at x, where y is 1 - x.
real beta_shape_tail(real a, real b, real x, real y, int above) {
  if (x <= 0 || y <= 0) return certain_tail(x > 0, above);
  return above ? log_inc_beta(b, a, y, x) : log_inc_beta(a, b, x, y);
}

// A tail of the gamma distribution of scale one.
real gamma_shape_tail(real a, real x, int above) {
  if (!is_positive_finite(x)) return certain_tail(x > 0, above);
  return above ? log_gamma_q(a, x) : log_gamma_p(a, x);
}

real draw_exponential_rng() {
  return -log(draw_uniform_rng());
}

real draw_logistic_rng() {
  return logit(draw_uniform_rng());
}

// The log of a gamma draw, which for a small shape would itself underflow.
real draw_log_gamma_rng(real shape) {
  return log(draw_gamma_rng(shape + 1)) - draw_exponential_rng() / shape;
}

// The logit of a beta draw.
real draw_logit_beta_rng(real alpha, real beta) {
  check_positive_finite(alpha);
  check_positive_finite(beta);
  return draw_log_gamma_rng(alpha) - draw_log_gamma_rng(beta);
}

// A Poisson draw. The limit on the rate is Stan's, and keeps the count within an int.
int draw_count_rng(real rate) {
  check_less(rate, 1073741824);
  return rate > 0 ? truncated(draw_poisson_rng(rate)) : 0;
}

// The Gauss-Legendre rule of 24 points on (0, 1). It integrates a smooth fall by exp(-37) to full precision.
array[] real legendre_nodes() {
  return {0.00240639000148932, 0.012635722014345251, 0.030862723998633622, 0.056792236497799485,
          0.08999900701304854, 0.12993790421072282, 0.17595317403151223, 0.22728926430558022, 0.2831032461869774,
          0.3424786601519183, 0.40444056626319186, 0.4679715535686972, 0.5320284464313028, 0.5955594337368082,
          0.6575213398480817, 0.7168967538130225, 0.7727107356944197, 0.8240468259684878, 0.8700620957892772,
          0.9100009929869515, 0.9432077635022005, 0.9691372760013663, 0.9873642779856547, 0.9975936099985107};
}

array[] real legendre_weights() {
  return {0.0061706148999936, 0.014265694314466832, 0.022138719408709904, 0.02964929245771839, 0.03667324070554015,
          0.04309508076597664, 0.04880932605205694, 0.05372213505798282, 0.0577528340268628, 0.060835236463901696,
          0.06291872817341415, 0.06396909767337608, 0.06396909767337608, 0.06291872817341415, 0.060835236463901696,
          0.0577528340268628, 0.05372213505798282, 0.04880932605205694, 0.04309508076597664, 0.03667324070554015,
          0.02964929245771839, 0.022138719408709904, 0.014265694314466832, 0.0061706148999936};
}
