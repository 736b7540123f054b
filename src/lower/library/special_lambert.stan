// Lambert's W, after Corless, Gonnet, Hare, Jeffrey and Knuth (1996).

// `branch` is 1 for the principal branch and -1 for the other. The guess serves away from where they meet.
real lambert(real x, real branch, real guess) {
  check_greater_or_equal(x, -1 / e());
  real point = value_of(x);
  real p = branch * sqrt(2 * max(0.0, 1 + e() * point));
  real w = value_of(guess);
  if (x < -0.25) w = -1 + p * (1 - p * (1.0 / 3 - p * (11.0 / 72 - p * (43.0 / 540 - p * (769.0 / 17280)))));
  // Iacono and Boyd's iteration (2017) converges quadratically, and cannot overflow.
  if (abs(p) > 0.01 && x != 0 && is_finite(x)) for (attempt in 1:4) w *= (1 + log(point / w)) / (1 + w);
  return w + with_slope(x, x == 0 ? 1 : w / (1 + w) / x);
}

// The guess is Winitzki's (2003).
real lambert_w0(real x) {
  real l = log1p(x);
  return lambert(x, 1, is_finite(x) ? l * (1 - log1p(l) / (2 + l)) : x);
}

real lambert_wm1(real x) {
  check_less_or_equal(x, 0);
  real l = log(-x);
  return lambert(x, -1, x == 0 ? l : l - log(-l) + log(-l) / l);
}
