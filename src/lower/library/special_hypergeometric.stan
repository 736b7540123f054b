// The hypergeometric functions, as sums of their series.

// The first n terms' sum and the next term, where n is `most_terms` unless the series has converged sooner.
// The derivatives in a, b and z are carried along, since the length of the loop is not known.
tuple(real, real) hypergeometric_terms(vector a, vector b, real z, real most_terms) {
  int p = size(a);
  int count = p + size(b) + 1;
  vector[count] arguments = append_row(append_row(a, b), z);
  vector[count] term_slopes = rep_vector(0, count);
  vector[count] slopes = rep_vector(0, count);
  real term = 1;
  real total = 0;
  real largest = 1;
  real k = 0;
  int converges = p <= size(b) || (p == size(b) + 1 && abs(z) < 1);
  // Until k passes every negative b, the terms may grow again.
  real settled = size(b) == 0 ? 0 : -min(value_of(b));
  int going = 1;
  while (going && k < most_terms) {
    total += term;
    for (i in 1:count) slopes[i] += term_slopes[i];
    for (i in 1:count) {
      real shifted = value_of(arguments[i]) + k;
      real factor = i <= p ? shifted : i < count ? 1 / shifted : value_of(z) / (k + 1);
      for (j in 1:count) term_slopes[j] = scaled(term_slopes[j], factor);
      term_slopes[i] += scaled(term, i <= p ? 1 : i < count ? -square(factor) : 1 / (k + 1));
      term = scaled(term, factor);
    }
    k += 1;
    largest = max(largest, abs(term));
    real change = abs(term) + (term != 0 || converges ? norm1(term_slopes) : 0);
    going = is_finite(change) && change > 1e-17 * (k > settled) * abs(total);
  }
  if (total != 0 && largest * rounding_unit() > tolerance() * abs(total)) {
    reject("the series cancels too much to be summed at z = ", z);
  }
  real sum_change = 0;
  real term_change = 0;
  for (i in 1:count) {
    sum_change += with_slope(arguments[i], slopes[i]);
    term_change += with_slope(arguments[i], term_slopes[i]);
  }
  return (total + sum_change, term == 0 ? 0 : term + term_change);
}

// Whether some a is a whole number that is not positive, which makes the series a polynomial.
int series_ends(vector a) {
  int ends = 0;
  for (x in a) ends = ends || (x <= 0 && x == floor(x));
  return ends;
}

real hypergeometric_series(vector a, vector b, real z) {
  real excess = sum(b) - sum(a);
  int balanced = size(a) == size(b) + 1;
  int converges = size(a) <= size(b) || z == 0 || (balanced && (abs(z) < 1 || (abs(z) == 1 && excess > 0)));
  if (!converges && !series_ends(a)) reject("the series does not converge at z = ", z);
  // At z = 1 the terms fall only as a power of k, and the rest is (k + shift) / excess times the first of them.
  int slow = balanced && z == 1 && !series_ends(a);
  real most_terms = slow ? 20000 : 1000000;
  tuple(real, real) parts = hypergeometric_terms(a, b, z, most_terms);
  if (slow) {
    real shift = 0.5 * (excess - 1 - (dot_self(a) - dot_self(b) - 1) / (excess + 1));
    return parts.1 + parts.2 * (most_terms + shift) / excess;
  }
  if (abs(parts.2) > 1e-14 * abs(parts.1)) reject("the series has not converged after a million terms at z = ", z);
  return parts.1 + parts.2;
}

real hypergeometric_pFq(vector a, vector b, real z) {
  // At a negative z the terms alternate. Kummer's and Pfaff's transformations (DLMF 13.2.39, 15.8.1) avoid that.
  vector[size(a)] above = a;
  real point = z;
  real log_factor = 0;
  if (size(b) == 1 && (size(a) == 1 || size(a) == 2) && z < 0 && !series_ends(a)) {
    int least = size(a) == 2 && a[size(a)] < a[1] ? 2 : 1;
    above[least] = b[1] - a[least];
    point = size(a) == 1 ? -z : z / (z - 1);
    log_factor = size(a) == 1 ? z : -a[size(a) + 1 - least] * log1m(z);
  }
  return exp(log_factor) * hypergeometric_series(above, b, point);
}

real hypergeometric_1F0(real a, real z) {
  check_less(z, 1);
  return exp(-a * log1m(z));
}

real hypergeometric_2F1(real a1, real a2, real b1, real z) {
  return hypergeometric_pFq([a1, a2]', [b1]', z);
}

real hypergeometric_3F2(vector a, vector b, real z) {
  check_size(a, 3);
  check_size(b, 2);
  return hypergeometric_series(a, b, z);
}
