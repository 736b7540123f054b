// The incomplete gamma and beta functions, and the beta and Student quantiles.
//
// Each works out the log of the tail that lies away from the mean, and takes the other from it. That tail is the
// density, on the log or logit scale, times an integral that falls steadily from one. A fixed quadrature gives the
// integral, so the cost is the same for every argument, where a continued fraction's grows with the shapes.

// log(1 + p expm1(t)) for the beta function, and for the gamma function, whose p is zero, expm1(t).
real tail_growth(real t, real p) {
  return p == 0 ? expm1(t) : log1p(p * expm1(t));
}

// How far along its side the exponent of `tail_integral` falls to -37, by Newton's method on log scales.
real tail_reach(real shape, real weight, real p, real side) {
  real mass = p == 0 ? weight : weight * p;
  real descent = side * (mass - shape);
  real reach = side * 74 / (descent + hypot(descent, sqrt(74 * (1 - p)) * sqrt(mass)));
  for (attempt in 1:3) {
    real fall = weight * tail_growth(reach, p) - shape * reach;
    real steepness = mass * exp(reach) / (1 + p * expm1(reach)) - shape;
    reach *= exp(log(37 / fall) * fall / (reach * steepness));
  }
  return reach;
}

// The integral of exp(shape t - weight tail_growth(t, p)) over one side of zero, with no derivative in p.
real tail_integral(real shape, real weight, real p, real side) {
  real reach = tail_reach(value_of(shape), value_of(weight), p, side);
  array[24] real nodes = legendre_nodes();
  array[24] real weights = legendre_weights();
  real total = 0;
  real by_shape = 0;
  real by_weight = 0;
  for (k in 1:24) {
    real t = reach * nodes[k];
    real growth = tail_growth(t, p);
    real part = weights[k] * exp(value_of(shape) * t - value_of(weight) * growth);
    total += part;
    by_shape += part * t;
    by_weight -= part * growth;
  }
  return abs(reach) * (total + with_slope(shape, by_shape) + with_slope(weight, by_weight));
}

// shape log(x / shape) - gap, where gap is x - shape (Loader, 2000).
real log_kernel_fall(real shape, real x, real gap) {
  return shape * (abs(gap) < 0.5 * shape ? log1p(gap / shape) : log(x / shape)) - gap;
}

// The log of the series in DLMF 8.7.1 (x = 0, pull = x) or 8.17.7 (pull = b x), over its first term. With a small
// shape the lower tail is nearly one, and this form keeps the upper tail's digits.
real log_small_shape_series(real a, real x, real pull) {
  real term = 1;
  real term_by_x = 0;
  real term_by_pull = 0;
  real total = 0;
  real by_a = 0;
  real by_x = 0;
  real by_pull = 0;
  real k = 1;
  while (abs(term) + abs(term_by_pull) > 1e-16 && k < 100) {
    real factor = value_of(x - pull / k);
    real share = value_of(1 / (a + k));
    term_by_x = term_by_x * factor + term;
    term_by_pull = term_by_pull * factor - term / k;
    term *= factor;
    total += term * share;
    by_a -= term * square(share);
    by_x += term_by_x * share;
    by_pull += term_by_pull * share;
    k += 1;
  }
  return log1p(a * (total + with_slope(a, by_a) + with_slope(x, by_x) + with_slope(pull, by_pull)));
}

// The log of the gamma's tail above x if `above`, and otherwise below it, where that side is away from a + 1.
real log_outer_gamma_tail(real a, real x, int above) {
  if (!above && a < 0.25) return a * log(x) - lgamma_increment(1, a) + log_small_shape_series(a, 0, x);
  real point = value_of(x);
  real side = above ? 1 : -1;
  // A small shape's lower tail falls too slowly for the quadrature, so it comes from a larger one's (DLMF 8.8.5).
  real ratio = tail_integral(above ? a : a + 8, point, 0, side);
  if (!above) for (k in 1:8) ratio = (1 + point * ratio) / (a + (8 - k));
  real log_kernel = log_kernel_fall(a, point, point - a) + 0.5 * log(a) - half_log_two_pi() - stirling_error(a);
  return log_kernel + log(ratio) + with_slope(x, -side / (point * ratio));
}

real log_incomplete_gamma(real a, real x, int above) {
  int outer_is_above = x - a > 1;
  real log_outer = log_outer_gamma_tail(a, x, outer_is_above);
  return above == outer_is_above ? log_outer : log1m_exp(log_outer);
}

// For a and x positive and finite.
real log_gamma_p(real a, real x) { return log_incomplete_gamma(a, x, 0); }
real log_gamma_q(real a, real x) { return log_incomplete_gamma(a, x, 1); }

real incomplete_gamma(real a, real z, int above) {
  if (is_nan(a + z)) return not_a_number();
  check_positive_finite(a);
  check_nonnegative(z);
  return exp(gamma_shape_tail(a, z, above));
}

real gamma_p(real a, real z) { return incomplete_gamma(a, z, 0); }
real gamma_q(real a, real z) { return incomplete_gamma(a, z, 1); }

// log(x^a y^b / beta(a, b)), where y is 1 - x.
real log_beta_kernel(real a, real b, real x, real y) {
  real n = a + b;
  real gap = b * x - a * y;
  return log_kernel_fall(a, n * x, gap) + log_kernel_fall(b, n * y, -gap) + 0.5 * log(a * (b / n))
         - half_log_two_pi() + stirling_error(n) - stirling_error(a) - stirling_error(b);
}

// The log of the beta's tail below x, for x up to (a + 1) / (a + b + 2).
real log_outer_beta_tail(real a, real b, real x, real y) {
  if (a < 0.25) {
    return a * log(x) + lgamma_increment(b, a) - lgamma_increment(1, a) + log_small_shape_series(a, x, b * x);
  }
  real point = value_of(x);
  // As for the gamma, by DLMF 8.17.20. The integrand is written in whichever of x and y is further from one.
  real ratio = tail_integral(x < y ? a + 8 : b, a + b + 8, value_of(min(x, y)), x < y ? -1 : 1);
  for (k in 1:8) ratio = (1 + point * (a + b + (8 - k)) * ratio) / (a + (8 - k));
  return log_beta_kernel(a, b, point, value_of(y)) + log(ratio) + with_slope(x, 1 / (x * ratio))
         - with_slope(y, 1 / (y * ratio));
}

// For a, b, x and y positive, where y is 1 - x, worked out without cancellation.
real log_inc_beta(real a, real b, real x, real y) {
  int mirror = x * (b + 1) > y * (a + 1);
  real log_outer = log_outer_beta_tail(mirror ? b : a, mirror ? a : b, mirror ? y : x, mirror ? x : y);
  return mirror ? log1m_exp(log_outer) : log_outer;
}

real inc_beta(real alpha, real beta, real x) {
  check_nonnegative_finite(alpha);
  check_nonnegative_finite(beta);
  check_probability(x);
  if (alpha == 0 || beta == 0) return alpha == beta ? not_a_number() : alpha == 0;
  return exp(beta_shape_tail(alpha, beta, x, 1 - x, 0));
}

// The logit of the beta's quantile at a chance p of at most a half.
real lower_beta_quantile(real a, real b, real p) {
  // The tails' leading terms bound the root, and far out they are exact.
  real log_beta = lbeta(a, b);
  real least = (log(p) + log(a) + log_beta) / a;
  real most = -(log1m(p) + log(b) + log_beta) / b;
  real far = 37 + log1p(a + b);
  if (least < -far) return least;
  if (most > far) return most;
  // The log of the tail is concave in the logit, so that Newton's method climbs to the root from its first step on.
  real z = value_of(log(a / b));
  real width = value_of(min(1.0, sqrt(1 / a + 1 / b)));
  real change = 1;
  real attempts = 0;
  while (abs(change) > tolerance() * width && attempts < 100) {
    change = value_of(max(least - z, beta_quantile_step(value_of(a), value_of(b), value_of(p), z)));
    z += change;
    attempts += 1;
  }
  return z + beta_quantile_step(a, b, p, z);
}

real beta_quantile_step(real a, real b, real p, real z) {
  real log_tail = log_inc_beta(a, b, inv_logit(z), inv_logit(-z));
  return (log(p) - log_tail) * value_of(exp(log_tail - log_beta_kernel(a, b, inv_logit(z), inv_logit(-z))));
}

// The same at any chance p, where q is 1 - p.
real logit_beta_quantile(real a, real b, real p, real q) {
  return sign_of(q - p) * lower_beta_quantile(q < p ? b : a, q < p ? a : b, min(q, p));
}

real inv_inc_beta(real alpha, real beta, real p) {
  check_positive_finite(alpha);
  check_positive_finite(beta);
  check_probability(p);
  return p == 0 || p == 1 ? value_of(p) : inv_logit(logit_beta_quantile(alpha, beta, p, 1 - p));
}

real student_t_qf(real p, real nu, real mu, real sigma) {
  check_probability(p);
  check_positive_finite(nu);
  if (p == 0 || p == 1) return sign_of(p - 0.5) * positive_infinity();
  // nu / (nu + t^2) has a beta distribution. At the centre only the slope is left.
  real t = p == 0.5 ? (p - 0.5) * beta(0.5 * nu, 0.5)
           : sign_of(p - 0.5) * exp(-0.5 * logit_beta_quantile(0.5 * nu, 0.5, 2 * min(p, 1 - p), abs(2 * p - 1)));
  return located(sqrt(nu) * t, mu, sigma);
}
