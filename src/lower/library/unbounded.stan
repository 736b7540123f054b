// Continuous distributions on the whole line.

// Normal

real std_normal_lpdf(real y) {
  return -0.5 * square(y) - half_log_two_pi();
}

real std_normal_tail(real y, int above) {
  return normal_tail(y, 0, 1, above);
}

real std_normal_lcdf(real y) { return std_normal_tail(y, 0); }
real std_normal_lccdf(real y) { return std_normal_tail(y, 1); }
real std_normal_cdf(real y) { return exp(std_normal_tail(y, 0)); }

real std_normal_rng() {
  return draw_normal_rng();
}

real normal_lpdf(real y, real mu, real sigma) {
  check_positive(sigma);
  return -0.5 * square(standardized(y, mu, sigma)) - log(sigma) - half_log_two_pi();
}

real normal_tail(real y, real mu, real sigma, int above) {
  real z = tail_score(y, mu, sigma);
  return log_Phi(above ? -z : z);
}

real normal_lcdf(real y, real mu, real sigma) { return normal_tail(y, mu, sigma, 0); }
real normal_lccdf(real y, real mu, real sigma) { return normal_tail(y, mu, sigma, 1); }
real normal_cdf(real y, real mu, real sigma) { return exp(normal_tail(y, mu, sigma, 0)); }

real normal_rng(real mu, real sigma) {
  return located(draw_normal_rng(), mu, sigma);
}

// Student's t

real student_t_lpdf(real y, real nu, real mu, real sigma) {
  check_positive_finite(nu);
  check_positive_finite(sigma);
  real scale = sigma * sqrt(nu);
  return -0.5 * (nu + 1) * log1p(square(standardized(y, mu, scale))) - log(scale) + lgamma_difference(0.5 * nu, 0.5)
         - 0.5 * log(pi());
}

real student_t_tail(real y, real nu, real mu, real sigma, int above) {
  check_positive_finite(nu);
  real t = tail_score(y, mu, sigma) * (above ? -1 : 1);
  if (!is_finite(square(t))) return log_indicator(t > 0);
  real q = square(t) / nu;
  // Through the square of t the derivative at the centre is zero over zero, so the tangent stands in there.
  if ((nu + 1) * q < 1e-12) return log(0.5 + t * exp(student_t_lpdf(0 | nu, 0, 1)));
  real log_both_tails = log_inc_beta(0.5 * nu, 0.5, 1 / (1 + q), inv_logit(log(q)));
  return t < 0 ? log_both_tails - log2() : log1p(-0.5 * exp(log_both_tails));
}

real student_t_lcdf(real y, real nu, real mu, real sigma) { return student_t_tail(y, nu, mu, sigma, 0); }
real student_t_lccdf(real y, real nu, real mu, real sigma) { return student_t_tail(y, nu, mu, sigma, 1); }
real student_t_cdf(real y, real nu, real mu, real sigma) { return exp(student_t_tail(y, nu, mu, sigma, 0)); }

real student_t_rng(real nu, real mu, real sigma) {
  check_positive_finite(nu);
  return located(draw_normal_rng() * sqrt(0.5 * nu) * exp(-0.5 * draw_log_gamma_rng(0.5 * nu)), mu, sigma);
}

// Cauchy

real cauchy_lpdf(real y, real mu, real sigma) {
  check_positive_finite(sigma);
  return -log1p(square(standardized(y, mu, sigma))) - log(sigma) - log(pi());
}

real cauchy_tail(real y, real mu, real sigma, int above) {
  real z = tail_score(y, mu, sigma) * (above ? -1 : 1);
  if (abs(z) <= 1) return log(0.5 + atan(z) / pi());
  real beyond = atan(1 / abs(z)) / pi();
  return z < 0 ? log(beyond) : log1p(-beyond);
}

real cauchy_lcdf(real y, real mu, real sigma) { return cauchy_tail(y, mu, sigma, 0); }
real cauchy_lccdf(real y, real mu, real sigma) { return cauchy_tail(y, mu, sigma, 1); }
real cauchy_cdf(real y, real mu, real sigma) { return exp(cauchy_tail(y, mu, sigma, 0)); }

real cauchy_rng(real mu, real sigma) {
  return located(tan(pi() * (draw_uniform_rng() - 0.5)), mu, sigma);
}

// Logistic

real logistic_lpdf(real y, real mu, real sigma) {
  check_positive_finite(sigma);
  real z = standardized(y, mu, sigma);
  return z - 2 * log1p_exp(z) - log(sigma);
}

real logistic_tail(real y, real mu, real sigma, int above) {
  real z = tail_score(y, mu, sigma);
  return -log1p_exp(above ? z : -z);
}

real logistic_lcdf(real y, real mu, real sigma) { return logistic_tail(y, mu, sigma, 0); }
real logistic_lccdf(real y, real mu, real sigma) { return logistic_tail(y, mu, sigma, 1); }
real logistic_cdf(real y, real mu, real sigma) { return exp(logistic_tail(y, mu, sigma, 0)); }

real logistic_rng(real mu, real sigma) {
  return located(draw_logistic_rng(), mu, sigma);
}

// Double exponential

real double_exponential_lpdf(real y, real mu, real sigma) {
  check_positive_finite(sigma);
  return -abs(standardized(y, mu, sigma)) - log(sigma) - log2();
}

real double_exponential_tail(real y, real mu, real sigma, int above) {
  return skew_double_exponential_tail(y, mu, sigma, 0.5, above);
}

real double_exponential_lcdf(real y, real mu, real sigma) { return double_exponential_tail(y, mu, sigma, 0); }
real double_exponential_lccdf(real y, real mu, real sigma) { return double_exponential_tail(y, mu, sigma, 1); }
real double_exponential_cdf(real y, real mu, real sigma) { return exp(double_exponential_tail(y, mu, sigma, 0)); }

real double_exponential_rng(real mu, real sigma) {
  return skew_double_exponential_rng(mu, sigma, 0.5);
}

// Skew double exponential

real skew_double_exponential_lpdf(real y, real mu, real sigma, real tau) {
  check_positive_finite(sigma);
  check_probability(tau);
  real z = standardized(y, mu, sigma);
  return -abs(z) + (1 - 2 * tau) * z + log(tau) + log1p(-tau) - log(sigma) + log2();
}

real skew_double_exponential_tail(real y, real mu, real sigma, real tau, int above) {
  check_probability(tau);
  real z = tail_score(y, mu, sigma) * (above ? -1 : 1);
  if (!is_finite(z)) return log_indicator(z > 0);
  real near_mass = above ? 1 - tau : tau;
  real far_mass = above ? tau : 1 - tau;
  return z < 0 ? log(near_mass) + 2 * far_mass * z : log1p(-far_mass * exp(-2 * near_mass * z));
}

real skew_double_exponential_lcdf(real y, real mu, real sigma, real tau) {
  return skew_double_exponential_tail(y, mu, sigma, tau, 0);
}

real skew_double_exponential_lccdf(real y, real mu, real sigma, real tau) {
  return skew_double_exponential_tail(y, mu, sigma, tau, 1);
}

real skew_double_exponential_cdf(real y, real mu, real sigma, real tau) {
  return exp(skew_double_exponential_tail(y, mu, sigma, tau, 0));
}

real skew_double_exponential_rng(real mu, real sigma, real tau) {
  check_probability(tau);
  return located(0.5 * (draw_exponential_rng() / tau - draw_exponential_rng() / (1 - tau)), mu, sigma);
}

// Gumbel

real gumbel_lpdf(real y, real mu, real beta) {
  check_positive(beta);
  real z = standardized(y, mu, beta);
  return -z - exp(-z) - log(beta);
}

real gumbel_tail(real y, real mu, real beta, int above) {
  check_positive_finite(beta);
  return hazard_tail(-tail_score(y, mu, beta), !above);
}

real gumbel_lcdf(real y, real mu, real beta) { return gumbel_tail(y, mu, beta, 0); }
real gumbel_lccdf(real y, real mu, real beta) { return gumbel_tail(y, mu, beta, 1); }
real gumbel_cdf(real y, real mu, real beta) { return exp(gumbel_tail(y, mu, beta, 0)); }

real gumbel_rng(real mu, real beta) {
  check_positive_finite(beta);
  return located(-log(draw_exponential_rng()), mu, beta);
}

// Exponentially modified normal

// Far out this is the asymptotic series (DLMF 7.12.1), since the derivative of erfcx itself cancels there.
real log_erfcx(real x) {
  if (x < 30) return log(erfcx(x));
  real u = 0.5 * square(1 / x);
  return log1p(-u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u * (1 - 9 * u))))) - log(x * sqrt(pi()));
}

// The log of exp(s^2 / 2 - s z) Phi(z - s). Its factors overflow and underflow as the normal limit nears.
real exp_mod_normal_kernel(real z, real s) {
  if (s > z) return log_erfcx((s - z) / sqrt2()) - 0.5 * square(z) - log2();
  return s * (0.5 * s - z) + log_Phi(z - s);
}

real exp_mod_normal_lpdf(real y, real mu, real sigma, real lambda) {
  check_positive_finite(sigma);
  check_positive_finite(lambda);
  return exp_mod_normal_kernel(standardized(y, mu, sigma), lambda * sigma) + log(lambda);
}

real exp_mod_normal_tail(real y, real mu, real sigma, real lambda, int above) {
  check_positive_finite(lambda);
  real z = tail_score(y, mu, sigma);
  if (!is_finite(z)) return certain_tail(z > 0, above);
  real s = lambda * sigma;
  if (z < 0) {
    real log_below = log(0.5 * (erfcx(-z / sqrt2()) - erfcx((s - z) / sqrt2()))) - 0.5 * square(z);
    return above ? log1m_exp(log_below) : log_below;
  }
  real log_above = log_sum_exp(log_Phi(-z), exp_mod_normal_kernel(z, s));
  return above ? log_above : log1m_exp(log_above);
}

real exp_mod_normal_lcdf(real y, real mu, real sigma, real lambda) {
  return exp_mod_normal_tail(y, mu, sigma, lambda, 0);
}

real exp_mod_normal_lccdf(real y, real mu, real sigma, real lambda) {
  return exp_mod_normal_tail(y, mu, sigma, lambda, 1);
}

real exp_mod_normal_cdf(real y, real mu, real sigma, real lambda) {
  return exp(exp_mod_normal_tail(y, mu, sigma, lambda, 0));
}

real exp_mod_normal_rng(real mu, real sigma, real lambda) {
  check_positive_finite(lambda);
  return normal_rng(mu, sigma) + draw_exponential_rng() / lambda;
}

// Skew normal

real skew_normal_lpdf(real y, real xi, real omega, real alpha) {
  check_positive(omega);
  check_finite(alpha);
  real z = standardized(y, xi, omega);
  return log_Phi(alpha * z) - 0.5 * square(z) - log(omega) + log2() - half_log_two_pi();
}

// The log of the integral of 2 phi(x) Phi(-alpha x) from h up, for h and alpha not negative: the short tail.
// It equals Phi(-h) - 2 T(h, alpha), but that difference cancels.
real skew_normal_short_tail(real h, real alpha) {
  array[24] real nodes = legendre_nodes();
  array[24] real weights = legendre_weights();
  real stretch = sqrt(1 + square(alpha));
  real start = stretch * h;
  real width = value_of(74 / (start + sqrt(square(start) + 74)));
  real slope = alpha / (stretch * sqrt2());
  real total = 0;
  for (i in 1:24) {
    real u = width * nodes[i];
    total += weights[i] * exp(-u * (start + 0.5 * u)) * erfcx(slope * (start + u));
  }
  return log(total * width / stretch) - 0.5 * square(start) - half_log_two_pi();
}

real skew_normal_tail(real y, real xi, real omega, real alpha, int above) {
  check_finite(xi);
  check_positive_finite(omega);
  check_finite(alpha);
  real z = tail_score(y, xi, omega) * (above ? -1 : 1);
  if (!is_finite(z)) return log_indicator(z > 0);
  real skew = above ? -alpha : alpha;
  // Unlike abs, these keep their derivative at zero.
  real h = z < 0 ? -z : z;
  real log_short = skew_normal_short_tail(h, skew < 0 ? -skew : skew);
  if (z >= 0 && skew < 0) return log1m_exp(log_short);
  if (z < 0 && skew >= 0) return log_short;
  // The two tails at -h and h add up to those of the normal.
  real log_long = log_diff_exp(log2() + log_Phi(-h), log_short);
  if (z < 0) return log_long;
  return h > 1 ? log1m_exp(log_long) : log(erf(h / sqrt2()) + exp(log_short));
}

real skew_normal_lcdf(real y, real xi, real omega, real alpha) { return skew_normal_tail(y, xi, omega, alpha, 0); }
real skew_normal_lccdf(real y, real xi, real omega, real alpha) { return skew_normal_tail(y, xi, omega, alpha, 1); }
real skew_normal_cdf(real y, real xi, real omega, real alpha) { return exp(skew_normal_tail(y, xi, omega, alpha, 0)); }

real skew_normal_rng(real xi, real omega, real alpha) {
  check_finite(xi);
  check_positive_finite(omega);
  check_finite(alpha);
  return xi + omega * (alpha * abs(draw_normal_rng()) + draw_normal_rng()) / hypot(1, alpha);
}
