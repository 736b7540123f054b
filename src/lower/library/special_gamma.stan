// The gamma function, and the beta function, factorials and binomial coefficients that are made of it.

// The angle pi x, less whole half turns, which are taken off while that is still exact.
real reflection_angle(real x) {
  return pi() * (x - floor(x + 0.5));
}

real lgamma(real x) {
  if (x < 0) return log(pi() / abs(sin(reflection_angle(x)))) - lgamma_positive(1 - x);
  return lgamma_positive(x);
}

real digamma(real x) {
  if (x > 0) return digamma_positive(x);
  return x == floor(x) ? not_a_number() : digamma_positive(1 - x) - pi() / tan(reflection_angle(x));
}

// Ten steps of the recurrence, then the asymptotic series (DLMF 5.15.8).
real trigamma(real x) {
  real y = x < 0 ? 1 - x : x;
  real u = 1 / (y + 10);
  real s = square(u);
  real series = 1.0 / 6 - s * (1.0 / 30 - s * (1.0 / 42 - s * (1.0 / 30 - s * (5.0 / 66 - s * 691.0 / 2730))));
  real total = u + s * (0.5 + u * series);
  for (k in 0:9) total += inv_square(y + k);
  return x < 0 ? square(pi() / sin(reflection_angle(x))) - total : total;
}

real tgamma(real x) {
  int whole = x == floor(x);
  if (whole && x < 0) return not_a_number();
  real magnitude = exp(lgamma(x));
  if (whole && x <= 16) return round(magnitude) + change_of(magnitude);
  return x < 0 && floor(x) != 2 * floor(0.5 * x) ? -magnitude : magnitude;
}

real lmgamma(int n, real x) {
  real total = 0.25 * n * (n - 1) * log(pi());
  for (j in 1:n) total += lgamma(x + 0.5 * (1 - j));
  return total;
}

// Stirling's series (DLMF 5.11.1), for x from 9 up.
real stirling_series(real x) {
  real u = 1 / x;
  real s = square(u);
  return u * (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s * (1.0 / 1188)))));
}

// What Stirling's formula leaves out of lgamma(x).
real stirling_error(real x) {
  return x < 10 ? lgamma_positive(x) - (x - 0.5) * log(x) + x - half_log_two_pi() : stirling_series(x);
}

// lgamma(x + d) - lgamma(x), for d >= -1, however large x is.
real lgamma_difference(real x, real d) {
  if (x < 10) return lgamma_positive(x + d) - lgamma_positive(x);
  return (x - 0.5) * log1p(d / x) + d * (log(x + d) - 1) + (stirling_series(x + d) - stirling_series(x));
}

// The same, with a small relative error even as d vanishes: there it is Gauss's two-point rule on digamma.
real lgamma_increment(real x, real d) {
  if (d > 0.003 * x) return lgamma_difference(x, d);
  return 0.5 * d * (digamma_positive(x + 0.21132486540518712 * d) + digamma_positive(x + 0.7886751345948129 * d));
}

real lbeta(real alpha, real beta) {
  if (alpha < 0 || beta < 0) reject("the arguments are ", alpha, " and ", beta, ", but must not be negative");
  // In a tie these take different arguments, so that each has its derivative.
  real small = min(alpha, beta);
  real large = max(beta, alpha);
  if (small < 10) return lgamma_positive(small) - lgamma_difference(large, small);
  real share = small / (small + large);
  real correction = stirling_series(small) + stirling_series(large) - stirling_series(small + large);
  return (small - 0.5) * log(share) + large * log1m(share) - 0.5 * log(large) + half_log_two_pi() + correction;
}

real beta(real alpha, real beta) {
  return exp(lbeta(alpha, beta));
}

real lchoose(real x, real y) {
  real fewer = min(y, x - y);
  if (x < -1 || fewer < -1) reject("cannot choose ", y, " out of ", x);
  return lgamma_difference(x - fewer + 1, fewer) - lgamma_positive(fewer + 1);
}

int choose(int x, int y) {
  check_nonnegative(x);
  check_nonnegative(y);
  if (y > x) return 0;
  if (lchoose(x, y) > log(2147483647.5)) reject("the result for ", x, " and ", y, " is too large for an int");
  // No result with more factors than this fits, and the bound keeps a chain that has failed from running long.
  int fewer = min(min(y, x - y), 16);
  int ways = 1;
  for (k in 1:fewer) {
    // ways * factor / k, in parts that do not overflow.
    int factor = x - fewer + k;
    ways = (ways %/% k) * factor + ((ways % k) * factor) %/% k;
  }
  return ways;
}

// lgamma(x + d) - lgamma(x), for d of either sign.
real signed_lgamma_difference(real x, real d) {
  if (x + d < 0) return lgamma(x + d) - lgamma_positive(x);
  return sign_of(d) * lgamma_difference(d < 0 ? x + d : x, d * sign_of(d));
}

real log_rising_factorial(real x, real n) {
  check_positive(x);
  return signed_lgamma_difference(x, n);
}

real log_falling_factorial(real x, real n) {
  check_nonnegative(x);
  return -signed_lgamma_difference(x + 1, -n);
}

// x (x + stride) (x + 2 stride) ..., with n factors.
real stepped_product(real x, int n, int stride) {
  check_nonnegative(n);
  real product = 1;
  real slope = 0;
  for (k in 0:(n - 1)) {
    real factor = value_of(x) + stride * k;
    slope = slope * factor + product;
    product *= factor;
  }
  return product + with_slope(x, slope);
}

real rising_factorial(real x, int n) { return stepped_product(x, n, 1); }
real falling_factorial(real x, int n) { return stepped_product(x, n, -1); }
int rising_factorial(int x, int n) { return to_int(stepped_product(x, n, 1)); }
int falling_factorial(int x, int n) { return to_int(stepped_product(x, n, -1)); }
