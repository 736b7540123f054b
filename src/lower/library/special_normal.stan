// The error function, the normal distribution function and its inverse, and Owen's T.

real erf_slope(real x) {
  return 1.1283791670955126 * exp(-square(x));
}

real erfc(real x) {
  real v = value_of(x);
  real tail = exp(-square(v)) * erfcx(abs(v));
  return (x < 0 ? 2 - tail : tail) + with_slope(x, -erf_slope(v));
}

real erf(real x) {
  real s = square(x);
  if (s > 0.0625) return sign_of(x) * (1 - erfc(abs(x)));
  real higher = 1.0 / 216 - s * (1.0 / 1320 - s * (1.0 / 9360 - s * (1.0 / 75600)));
  return erf_slope(0) * x * (1 - s * (1.0 / 3 - s * (1.0 / 10 - s * (1.0 / 42 - s * higher))));
}

real Phi(real x) {
  return 0.5 * erfc(x * (-0.5 * sqrt2()));
}

real Phi_approx(real x) {
  return inv_logit(x * (1.5976 + 0.07056 * square(x)));
}

// Phi(-z) exp(z^2 / 2), for z >= 0.
real scaled_normal_tail(real z) {
  return 0.5 * erfcx(z * (0.5 * sqrt2()));
}

real log_Phi(real x) {
  real exponent = -0.5 * square(value_of(x));
  real tail = scaled_normal_tail(abs(value_of(x)));
  real height = exp(exponent);
  real rest = 1 - tail * height;
  real value = x < 0 ? log(tail) + exponent : log1m(tail * height);
  return value + with_slope(x, inv_sqrt(2 * pi()) * (x < 0 ? 1 : height) / (x < 0 ? tail : rest));
}

// The z >= 0 that a standard normal exceeds with the given log chance.
real normal_deviate(real log_tail) {
  if (log_tail == negative_infinity()) return positive_infinity();
  if (log_tail > log(0.49)) {
    real u = -sqrt(0.5 * pi()) * expm1(log_tail + log2());
    real s = square(u);
    return u * (1 + s * (1.0 / 6 + s * (7.0 / 120 + s * (127.0 / 5040))));
  }
  // Abramowitz and Stegun's 26.2.23 is within 5e-4, from where Newton's method needs two steps.
  real goal = value_of(log_tail);
  real t = sqrt(-2 * goal);
  real z = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
  for (attempt in 1:2) {
    real tail = scaled_normal_tail(z);
    z += (log(tail) - 0.5 * square(z) - goal) * sqrt(2 * pi()) * tail;
  }
  return z + with_slope(log_tail, -sqrt(2 * pi()) * scaled_normal_tail(z));
}

real inv_Phi(real p) {
  check_probability(p);
  return sign_of(p - 0.5) * normal_deviate(log(min(p, 1 - p)));
}

real std_normal_qf(real p) {
  return inv_Phi(p);
}

real std_normal_log_qf(real log_p) {
  check_less_or_equal(log_p, 0);
  return sign_of(log_p + log2()) * normal_deviate(log_p < -log2() ? log_p : log(-expm1(log_p)));
}

real inv_erfc(real x) {
  check_bounded(x, 0, 2);
  return inv_Phi(0.5 * x) * (-0.5 * sqrt2());
}

// Owen's T for h >= 0 and 0 <= a <= 1. The integral stops where its Gaussian factor has died.
real owens_integral(real h, real a) {
  real width = h * a > 8.6 ? 8.6 / h : a;
  array[24] real nodes = legendre_nodes();
  array[24] real weights = legendre_weights();
  real total = 0;
  for (k in 1:24) {
    real spread = 1 + square(width * nodes[k]);
    total += weights[k] * exp(-0.5 * square(h) * spread) / spread;
  }
  return total * width / (2 * pi());
}

real owens_t(real h, real a) {
  real height = abs(value_of(h));
  real slant = abs(value_of(a));
  real reach = scaled(height, slant);
  real value = owens_integral(slant > 1 ? reach : height, slant > 1 ? 1 / slant : slant);
  if (slant > 1) {
    // Owen (1956), equation 2.3.
    real near = Phi(-height);
    real far = Phi(-reach);
    value = 0.5 * (near + far) - near * far - value;
  }
  real density = exp(-0.5 * square(h) - half_log_two_pi());
  return sign_of(a) * value + with_slope(h, -0.5 * density * erf(scaled(h, a) / sqrt2()))
         + with_slope(a, density * exp(-0.5 * square(reach) - half_log_two_pi()) / (1 + square(a)));
}
