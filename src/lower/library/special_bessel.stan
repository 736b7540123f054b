// The Bessel functions. Equation numbers are the DLMF's.

// (-1)^n.
real parity(int n) {
  return n % 2 == 0 ? 1.0 : -1.0;
}

// J or I at zero, with its slope.
real bessel_at_zero(int order, real x) {
  return (order == 0) + (order == 1) * 0.5 * x;
}

// Debye's expansion (10.41.3), which holds wherever r = hypot(v, z) is large.
real log_bessel_i_far(real v, real z, real r) {
  real s = square(v / r);
  real u = 1 / r;
  real u1 = (3 - 5 * s) / 24;
  real u2 = (81 - s * (462 - s * 385)) / 1152;
  real u3 = (30375 - s * (369603 - s * (765765 - s * 425425))) / 414720;
  real u4 = (4465125 - s * (94121676 - s * (349922430 - s * (446185740 - s * 185910725)))) / 39813120;
  real u5_higher = 614135872350.0 - s * (566098157625.0 - s * 188699385875.0);
  real u5 = (1519035525 - s * (49286948607.0 - s * (284499769554.0 - s * u5_higher))) / 6688604160.0;
  return r - v * asinh(v / z) - 0.5 * log(2 * pi() * r) + log1p(u * (u1 + u * (u2 + u * (u3 + u * (u4 + u * u5)))));
}

// The power series (10.25.2).
real log_bessel_i_near(real v, real z) {
  real quarter_square = 0.25 * square(z);
  real term = 1;
  real harmonic = 0;
  real rest = 0;
  real by_order = 0;
  real by_square = 0;
  real k = 1;
  while (term > 1e-17 * rest) {
    real share = value_of(1 / (v + k));
    by_square += term * share;
    term *= value_of(quarter_square) * share / k;
    harmonic += share;
    rest += term;
    by_order -= term * harmonic;
    k += 1;
  }
  return v * log(0.5 * z) - lgamma_positive(v + 1) + log1p(rest) + with_slope(v, by_order / (1 + rest))
         + with_slope(quarter_square, by_square / (1 + rest));
}

real log_modified_bessel_first_kind(real v, real z) {
  check_greater_or_equal(v, -1);
  check_nonnegative(z);
  real order = v == -1 ? 1 : v;
  if (z == 0) return order == 0 ? 0 : sign_of(order) * negative_infinity();
  if (!is_finite(z)) return z;
  real r = hypot(order, z);
  return r < 80 ? log_bessel_i_near(order, z) : log_bessel_i_far(order, z, r);
}

real modified_bessel_first_kind(int v, real z) {
  if (z == 0) return bessel_at_zero(abs(v), z);
  return (z < 0 ? parity(v) : 1) * exp(log_modified_bessel_first_kind(abs(v), abs(z)));
}

// Raises the functions of orders zero and one to the given order, with its slope in x (10.6.1 and 10.29.1).
// `turn` is 1 for K, and -1 for J and Y.
real raise_bessel_order(real zeroth, real first, int order, real x, real turn) {
  real value = zeroth;
  real next = first;
  for (k in 1:order) {
    real after = 2 * k / value_of(x) * next + turn * value;
    value = next;
    next = is_finite(value) ? after : value;
  }
  return value + with_slope(x, order / x * value - next);
}

// The trapezoid rule on 10.32.9, whose error falls exponentially with the spacing.
real modified_bessel_second_kind(int v, real z) {
  check_nonnegative(z);
  if (z == 0 || !is_finite(z)) return 1 / value_of(z);
  real point = value_of(z);
  real spacing = min(0.2, 0.6 / sqrt(point));
  real zeroth = 0.5;
  real first = 0.5;
  real height = 1;
  real k = 1;
  while (height > 1e-19) {
    real excess = 2 * square(sinh(0.5 * k * spacing));
    height = exp(-point * excess);
    zeroth += height;
    first += scaled(height, 1 + excess);
    k += 1;
  }
  real scale = spacing * exp(-point);
  return raise_bessel_order(scale * zeroth, scale * first, abs(v), z, 1);
}

// J and Y of order zero or one, for x from 30 up, by Hankel's expansion (10.17.5).
tuple(real, real) hankel_far(int order, real x) {
  real cosine = order == 0 ? sin(x) + cos(x) : sin(x) - cos(x);
  real sine = order == 0 ? sin(x) - cos(x) : -sin(x) - cos(x);
  real first_kind = 0;
  real second_kind = 0;
  for (k in 1:16) {
    first_kind += cosine;
    second_kind += sine;
    real factor = (4 * order - square(2 * k - 1)) / (8 * k * x);
    real turned = -factor * sine;
    sine = factor * cosine;
    cosine = turned;
  }
  return (first_kind / sqrt(pi() * x), second_kind / sqrt(pi() * x));
}

// Miller's backward recurrence, on the ratios of successive orders so that nothing overflows.
// It gives J of the order, J of the next, and Y of orders zero and one by Neumann's series (10.23.16).
tuple(real, real, real, real) bessel_near(int order, real x) {
  real turning = max(1.0 * order, x);
  int highest = truncated(turning + 12 * pow(turning, 1.0 / 3)) + 10;
  real ratio = 0;
  real next_ratio = 0;
  real product = 1;
  real even_sum = 0;
  real even_series = 0;
  real odd_series = 0;
  for (down in 1:highest) {
    int k = highest + 1 - down;
    int half = k %/% 2;
    ratio = x / (2 * k - x * ratio);
    if (k == order + 1) next_ratio = ratio;
    if (k <= order) product *= ratio;
    even_sum = ratio * (even_sum + (k % 2 == 0));
    even_series = ratio * (even_series + (k % 2 == 0 ? parity(half) / half : 0));
    odd_series = ratio * (odd_series + (k % 2 == 1 && k > 1 ? parity(half) * k / (half * (half + 1.0)) : 0));
  }
  real zeroth = 1 / (1 + 2 * even_sum);
  real logarithm = log(0.5 * x) + 0.5772156649015329;
  real scale = 2 / pi() * zeroth;
  return (zeroth * product, zeroth * product * next_ratio, scale * (logarithm - 2 * even_series),
          scale * ((logarithm - 1) * ratio - 1 / x - odd_series));
}

// J for x >= 0. The forward recurrence is stable only below x.
real bessel_j(int order, real x) {
  real point = value_of(x);
  if (x == 0) return bessel_at_zero(order, x);
  if (!is_finite(x)) return 1 / point;
  if (x >= 30 && order < x) return raise_bessel_order(hankel_far(0, point).1, hankel_far(1, point).1, order, x, -1);
  tuple(real, real, real, real) near = bessel_near(order, point);
  return near.1 + with_slope(x, order / x * near.1 - near.2);
}

real bessel_first_kind(int v, real x) {
  return ((v < 0) != (x < 0) ? parity(v) : 1) * bessel_j(abs(v), x * sign_of(x));
}

real bessel_second_kind(int v, real x) {
  check_nonnegative(x);
  real point = value_of(x);
  real sign = v < 0 ? parity(v) : 1;
  if (x == 0 || !is_finite(x)) return -sign / point;
  if (x >= 30) return sign * raise_bessel_order(hankel_far(0, point).2, hankel_far(1, point).2, abs(v), x, -1);
  tuple(real, real, real, real) near = bessel_near(0, point);
  return sign * raise_bessel_order(near.3, near.4, abs(v), x, -1);
}
