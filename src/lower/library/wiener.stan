// The Wiener diffusion model's first passage times.
//
// The helpers take the time t since the decision began, the boundaries' separation a, the start's distance w from the
// boundary that is hit as a share of a, and the drift v away from that boundary. Each has one series for short times
// and one for long (Navarro and Fuss 2009; Blurton, Kesselmeier and Gondan 2012), cut off at full precision.

int is_short_passage(real t, real a) {
  return t < 0.15 * square(a);
}

// The long-time series with its leading exponential taken out. Its terms are integrated from t up, or not.
real wiener_long_series(real t, real a, real w, real v, int integrated) {
  real decay = 0.5 * square(pi() / a);
  real total = 0;
  for (k in 1:8) {
    real term = k * sin(k * pi() * w) * exp((1 - k * k) * decay * t);
    total += integrated ? term / (0.5 * square(v) + k * k * decay) : term;
  }
  return log(pi() * total / square(a)) - decay * t;
}

// The log density, with the drift averaged over a normal of the given sd.
real wiener_log_density(real t, real a, real w, real v, real sd_v) {
  real spread = square(sd_v) * t;
  real drift = (square(sd_v * a * w) - 2 * a * v * w - square(v) * t) / (2 * (1 + spread)) - 0.5 * log1p(spread);
  if (!is_short_passage(t, a)) return drift + wiener_long_series(t, a, w, v, 0);
  real u = t / square(a);
  real total = 0;
  for (k in -2:2) total += (w + 2 * k) * exp(-2 * k * (w + k) / u);
  return drift + log(total * a) - 1.5 * log(t) - square(w) / (2 * u) - half_log_two_pi();
}

// log(sinh(x) / x).
real log_sinh_ratio(real x) {
  if (abs(x) < 0.01) return square(x) * (1.0 / 6 - square(x) / 180);
  return abs(x) + log(-expm1(-2 * abs(x)) / (2 * abs(x)));
}

// The log chance of hitting this boundary after t (`above`), or by t.
real wiener_fixed_tail(real t, real a, real w, real v, int above) {
  real log_ever = log1p(-w) + log_sinh_ratio(v * a * (1 - w)) - log_sinh_ratio(v * a) - v * a * w;
  int is_short = is_short_passage(t, a);
  real log_direct;
  if (is_short) {
    vector[4] terms;
    for (k in 0:3) {
      real r = a * (k + (k % 2 == 0 ? w : 1 - w));
      terms[k + 1] = log_sum_exp(log_Phi((v * t - r) / sqrt(t)) - v * r, log_Phi(-(v * t + r) / sqrt(t)) + v * r);
    }
    log_direct = terms[1] + log1p(exp(terms[3] - terms[1]) - exp(terms[2] - terms[1]) - exp(terms[4] - terms[1]));
  } else {
    log_direct = wiener_long_series(t, a, w, v, 1) - 0.5 * square(v) * t;
  }
  log_direct -= v * a * w;
  return is_short == above ? log_diff_exp(log_ever, log_direct) : log_direct;
}

// A time before which the density is negligible beside its mass up to t.
real wiener_earliest(real t, real a, real w, real v) {
  return value_of(1 / (1 / t + (74 + 2 * abs(v) * a * w) / square(a * w)));
}

// The log of the integral of the density times `level + slope * time`. It runs over log time, where it is smooth.
real wiener_log_mass(real from, real to, int panels, real level, real slope, real a, real w, real v, real sd_v) {
  array[24] real nodes = legendre_nodes();
  array[24] real weights = legendre_weights();
  real width = log(to / from) / panels;
  vector[24 * panels] terms;
  for (i in 1:24 * panels) {
    int node = (i - 1) % 24 + 1;
    real time = from * exp(width * ((i - 1) %/% 24 + nodes[node]));
    terms[i] = log(weights[node] * time * (level + slope * time)) + wiener_log_density(time, a, w, v, sd_v);
  }
  return log(width) + log_sum_exp(terms);
}

// The log density (`kind` -1) or a tail (`kind` is `above`), averaged over a uniform delay of up to `range_t`.
// Times within that range of t count in part, and a tail also takes all of the times on one side of them.
real wiener_over_delays(real t, real a, real w, real v, real sd_v, real range_t, int kind) {
  if (kind < 0 && range_t == 0) return wiener_log_density(t, a, w, v, sd_v);
  real start = t - range_t;
  real total = negative_infinity();
  if (range_t > 0) {
    real level = (kind < 0 ? 1 : (kind == 0 ? t : -start)) / range_t;
    real slope = (kind < 0 ? 0 : 2 * kind - 1) / range_t;
    total = wiener_log_mass(max(start, wiener_earliest(t, a, w, v)), t, 1, level, slope, a, w, v, sd_v);
  }
  if (kind < 0 || (kind == 0 && start <= 0)) return total;
  real from = kind == 0 ? wiener_earliest(start, a, w, v) : t;
  real to = kind == 0 ? start : value_of(t + 74 * square(a / pi()));
  return log_sum_exp(total, wiener_log_mass(from, to, 3, 1, 0, a, w, v, sd_v));
}

void require_wiener(real y, real alpha, real tau, real beta, real delta) {
  check_positive_finite(alpha);
  check_nonnegative_finite(tau);
  check_positive(beta);
  check_less(beta, 1);
  check_finite(delta);
  check_finite(y);
  check_greater(y, tau);
}

// The same, averaged over a uniform start as well, in Stan's terms.
real wiener_full(real y, real alpha, real tau, real beta, real delta, real var_delta, real var_beta, real var_tau,
                 int kind) {
  require_wiener(y, alpha, tau, beta, delta);
  check_nonnegative_finite(var_delta);
  check_nonnegative(var_beta);
  check_less(var_beta, 2 * min(beta, 1 - beta));
  check_nonnegative_finite(var_tau);
  array[24] real nodes = legendre_nodes();
  array[24] real weights = legendre_weights();
  real total = negative_infinity();
  for (i in 1:24) {
    if (var_beta > 0 || i == 1) {
      real w = 1 - beta + (var_beta > 0 ? var_beta * (nodes[i] - 0.5) : 0);
      real value = wiener_over_delays(y - tau, alpha, w, -delta, var_delta, var_tau, kind);
      total = log_sum_exp(total, (var_beta > 0 ? log(weights[i]) : 0) + value);
    }
  }
  return total;
}

real wiener_lpdf(real y, real alpha, real tau, real beta, real delta) {
  return wiener_lpdf(y | alpha, tau, beta, delta, 0);
}

real wiener_lpdf(real y, real alpha, real tau, real beta, real delta, real var_delta) {
  require_wiener(y, alpha, tau, beta, delta);
  check_nonnegative_finite(var_delta);
  return wiener_log_density(y - tau, alpha, 1 - beta, -delta, var_delta);
}

real wiener_lpdf(real y, real alpha, real tau, real beta, real delta, real var_delta, real var_beta, real var_tau) {
  return wiener_full(y, alpha, tau, beta, delta, var_delta, var_beta, var_tau, -1);
}

real wiener_tail(real y, real alpha, real tau, real beta, real delta, int above) {
  require_wiener(y, alpha, tau, beta, delta);
  return wiener_fixed_tail(y - tau, alpha, 1 - beta, -delta, above);
}

real wiener_lcdf_unnorm(real y, real alpha, real tau, real beta, real delta) {
  return wiener_tail(y, alpha, tau, beta, delta, 0);
}

real wiener_lccdf_unnorm(real y, real alpha, real tau, real beta, real delta) {
  return wiener_tail(y, alpha, tau, beta, delta, 1);
}

real wiener_lcdf_unnorm(real y, real alpha, real tau, real beta, real delta, real var_delta, real var_beta,
                        real var_tau) {
  return wiener_full(y, alpha, tau, beta, delta, var_delta, var_beta, var_tau, 0);
}

real wiener_lccdf_unnorm(real y, real alpha, real tau, real beta, real delta, real var_delta, real var_beta,
                         real var_tau) {
  return wiener_full(y, alpha, tau, beta, delta, var_delta, var_beta, var_tau, 1);
}

// Stan's forms with a last argument for the derivatives' precision, which the fixed series do not need.

real wiener_lpdf(real y, real alpha, real tau, real beta, real delta, real var_delta, real precision) {
  return wiener_lpdf(y | alpha, tau, beta, delta, var_delta);
}

real wiener_lpdf(real y, real alpha, real tau, real beta, real delta, real var_delta, real var_beta, real var_tau,
                 real precision) {
  return wiener_full(y, alpha, tau, beta, delta, var_delta, var_beta, var_tau, -1);
}

real wiener_lcdf_unnorm(real y, real alpha, real tau, real beta, real delta, real precision) {
  return wiener_tail(y, alpha, tau, beta, delta, 0);
}

real wiener_lccdf_unnorm(real y, real alpha, real tau, real beta, real delta, real precision) {
  return wiener_tail(y, alpha, tau, beta, delta, 1);
}

real wiener_lcdf_unnorm(real y, real alpha, real tau, real beta, real delta, real var_delta, real var_beta,
                        real var_tau, real precision) {
  return wiener_full(y, alpha, tau, beta, delta, var_delta, var_beta, var_tau, 0);
}

real wiener_lccdf_unnorm(real y, real alpha, real tau, real beta, real delta, real var_delta, real var_beta,
                         real var_tau, real precision) {
  return wiener_full(y, alpha, tau, beta, delta, var_delta, var_beta, var_tau, 1);
}
