// Constants, rounding, powers, angles, links, and the compositions of exp and log.

// Zero, with the given derivative in x. Added to a value that has no derivative, it gives it one.
real with_slope(real x, real slope) {
  return scaled(change_of(x), value_of(slope));
}

// -1 below zero, and otherwise 1. Unlike abs(x), x * sign_of(x) has a slope at zero.
real sign_of(real x) {
  return x < 0 ? -1.0 : 1.0;
}

real pi() { return 3.141592653589793; }
real e() { return 2.718281828459045; }
real sqrt2() { return 1.4142135623730951; }
real log2() { return 0.6931471805599453; }
real log10() { return 2.302585092994046; }
real machine_precision() { return 2.220446049250313e-16; }

int logical_and(int x, int y) { return x && y; }
int logical_or(int x, int y) { return x || y; }
int is_inf(real x) { return !is_finite(x) && !is_nan(x); }
int int_step(real x) { return x > 0; }
real step(real x) { return !(x < 0); }

int to_int(int x) {
  return x;
}

int to_int(real x) {
  check_bounded(x, -2147483648.0, 2147483647.0);
  return truncated(x);
}

real fmin(real x, real y) { return is_nan(y) ? x : min(x, y); }
real fmax(real x, real y) { return is_nan(y) ? x : max(x, y); }
real fdim(real x, real y) { return x <= y ? 0 : x - y; }

real ceil(real x) { return 0 - floor(-x); }
real trunc(real x) { return x < 0 ? ceil(x) : floor(x); }

real round(real x) {
  real whole = trunc(x);
  return abs(x - whole) >= 0.5 ? whole + sign_of(x) : whole;
}

// Long division in base two, every step of which is exact.
real fmod(real x, real y) {
  real rest = abs(value_of(x));
  real divisor = abs(value_of(y));
  if (!(is_finite(rest) && divisor > 0)) return not_a_number();
  real multiple = divisor;
  while (2 * multiple <= rest) multiple *= 2;
  while (multiple >= divisor && divisor <= rest) {
    if (multiple <= rest) rest -= multiple;
    multiple *= 0.5;
  }
  real remainder = sign_of(x) * rest;
  return remainder + change_of(x) + with_slope(y, (remainder - x) / y);
}

real square(real x) { return x * x; }
real inv(real x) { return 1 / x; }
real inv_sqrt(real x) { return 1 / sqrt(x); }
real inv_square(real x) { return square(1 / x); }
real exp2(real x) { return pow(2, x); }
real ldexp(real x, int y) { return x * pow(2, y); }
real fma(real x, real y, real z) { return x * y + z; }

// One step of Newton's method gives the derivative, and makes the root of a cube exact.
real cbrt(real x) {
  if (x == 0 || !is_finite(x)) return x;
  real root = sign_of(x) * pow(abs(value_of(x)), 1.0 / 3);
  return root + (x / square(root) - root) / 3;
}

// Exact at the base's powers, since programs take floor(log10(n)).
real log_to_base(real x, real base) {
  real exponent = log(x) / log(base);
  real whole = floor(exponent + 0.5);
  if (abs(exponent - whole) < 1e-4 && pow(base, whole) == x) return whole + change_of(exponent);
  return exponent;
}

real log2(real x) { return log_to_base(x, 2); }
real log10(real x) { return log_to_base(x, 10); }

real hypot(real x, real y) {
  real scale = value_of(max(abs(x), abs(y)));
  if (scale == 0 || !is_finite(scale)) return abs(x) + abs(y);
  return scale * sqrt(square(x / scale) + square(y / scale));
}

real tan(real x) { return sin(x) / cos(x); }
real asin(real x) { return atan(x / sqrt((1 - x) * (1 + x))); }
real acos(real x) { return 2 * atan(sqrt((1 - x) / (1 + x))); }

real atan2(real y, real x) {
  if (abs(y) > abs(x)) return sign_of(y) * 0.5 * pi() - atan(x / y);
  if (x == 0 && y == 0) return 0;
  return atan(y / x) + (x < 0 ? sign_of(y) * pi() : 0);
}

real sinh(real x) { return 0.5 * (expm1(x) - expm1(-x)); }
real cosh(real x) { return 1 + 2 * square(sinh(0.5 * x)); }
real acosh(real x) { return log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)); }
real atanh(real x) { return 0.5 * (log1p(x) - log1p(-x)); }

real asinh(real x) {
  real magnitude = x * sign_of(x);
  if (magnitude > 1e9) return sign_of(x) * (log(magnitude) + log2());
  return sign_of(x) * log1p(magnitude + square(x) / (1 + sqrt(1 + square(x))));
}

real logit(real x) { return log(x / (1 - x)); }
real log_inv_logit(real x) { return -log1p_exp(-x); }
real log1m_inv_logit(real x) { return -log1p_exp(x); }

// Past 7 the result is one, and the derivative would become zero times infinity.
real inv_cloglog(real x) {
  return -expm1(-exp(min(7.0, x)));
}

real log1m(real x) {
  return log1p(-x);
}

// Maechler (2012).
real log1m_exp(real x) {
  return x > -log2() ? log(-expm1(x)) : log1p(-exp(x));
}

real log_diff_exp(real x, real y) {
  return y == negative_infinity() ? x : x + log1m_exp(y - x);
}

real log_inv_logit_diff(real x, real y) {
  return log_inv_logit(x) + log1m_inv_logit(y) + log1m_exp(y - x);
}

// The bounds cut off the derivative of a weight of zero, which would be zero times infinity.
real log_mix(real theta, real lp1, real lp2) {
  check_probability(theta);
  return log_sum_exp(log(max(theta, 0.0)) + lp1, log1m(min(theta, 1.0)) + lp2);
}

real lmultiply(real x, real y) {
  return x * log(x == 0 && y == 0 ? 1 : y);
}

real binary_log_loss(int y, real y_hat) {
  return y ? -log(y_hat) : -log1m(y_hat);
}
