// Integrals in one dimension, by the double-exponential method (Takahasi and Mori, 1974).

// The integrand times dx/dt, where t runs over the whole line and x from a to b. At most one limit is infinite.
// As in Stan, the integrand is told the signed distance to the nearer limit, or NaN unless the range is `bounded`.
real quadrature_term(int frozen, real t, real a, real b, int bounded) {
  real inner = 0.5 * pi() * sinh(t);
  real x;
  real gap;
  real weight = 0.5 * pi() * cosh(t);
  if (is_finite(a) && is_finite(b)) {
    real share = inv_logit(-2 * abs(inner));
    gap = (b - a) * (t < 0 ? -share : share);
    x = (t < 0 ? a : b) - gap;
    weight *= 2 * (b - a) * share * (1 - share);
  } else {
    gap = exp(inner);
    x = is_finite(a) ? a + gap : b - gap;
    weight *= gap;
  }
  if (gap == 0 || !is_finite(weight)) return 0;
  if (!bounded) gap = not_a_number();
  return weight * (frozen ? callback_value(x, gap) : callback(x, gap));
}

// Halves the spacing of the nodes, on values, until the sum settles. Gives that spacing, and the range of t outside
// which the terms are negligible or have overflowed.
tuple(real, real, real) quadrature_grid(real a, real b, int bounded, real relative_tolerance) {
  real total = 0;
  real magnitude = 0;
  real outermost = 0;
  real first = 6;
  real last = -6;
  real spacing = 1;
  int level = 0;
  int settled = 0;
  while (!settled) {
    real before = total;
    real stride = level == 0 ? 1 : 2 * spacing;
    real from = level == 0 ? -6 : spacing - 6;
    total *= 0.5;
    magnitude *= 0.5;
    for (node in 0:truncated((6 - from) / stride)) {
      real t = from + node * stride;
      real term = level > 4 && magnitude > 0 && (t < first - 0.25 || t > last + 0.25)
                  ? 0 : spacing * quadrature_term(1, t, a, b, bounded);
      if (is_finite(term)) {
        total += term;
        magnitude += abs(term);
        if (abs(t) == 6) outermost += abs(term);
        if (abs(term) > 1e-3 * rounding_unit() * spacing * magnitude) {
          first = min(first, t);
          last = max(last, t);
        }
      } else if (abs(t) < 2) {
        reject("the integrand is ", term, " between ", a, " and ", b, ", but must be finite");
      }
    }
    real error = abs(total - before);
    real allowed = max(relative_tolerance, 100 * rounding_unit()) * magnitude;
    if (level >= 4 && outermost > 10 * allowed) reject("the integral from ", a, " to ", b, " diverges, or nearly");
    settled = level >= (magnitude > 0 ? 4 : 9) && error <= allowed;
    if (!settled) {
      if (level == 15) reject("the integral from ", a, " to ", b, " is about ", total, ", but has an error of ", error);
      level += 1;
      spacing *= 0.5;
    }
  }
  // An integrand that is zero throughout can still have a derivative.
  return magnitude > 0 ? (spacing, first, last) : (0.03125, -3.0, 3.0);
}

// A range that holds zero is split there, as in Stan, since integrands are often singular at zero.
real integrate_1d(real a, real b, real relative_tolerance) {
  if (!(a <= b) || (a == b && !is_finite(a))) reject("cannot integrate from ", a, " to ", b);
  check_nonnegative(relative_tolerance);
  int bounded = is_finite(a) && is_finite(b);
  int split = a < 0 && b > 0;
  real total = 0;
  for (part in 0:split) {
    real from = part == 1 ? 0 : a;
    real to = part < split ? 0 : b;
    if (from < to) {
      tuple(real, real, real) grid = quadrature_grid(value_of(from), value_of(to), bounded, relative_tolerance);
      for (node in 0:truncated((grid.3 - grid.2) / grid.1)) {
        real t = grid.2 + node * grid.1;
        // Rounding can put a node of the tails on a singularity.
        if (abs(t) < 2 || is_finite(quadrature_term(1, t, value_of(from), value_of(to), bounded))) {
          total += grid.1 * quadrature_term(0, t, from, to, bounded);
        }
      }
    } else {
      total += scaled(to - from, callback_value(value_of(from), 0));
    }
  }
  return total;
}

real integrate_1d(real a, real b) {
  return integrate_1d(a, b, 1.4901161193847656e-8);
}
