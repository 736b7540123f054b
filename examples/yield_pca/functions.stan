// For each month from the first to the last in some years, the last row that has any yield. It is 0 if there is none.
array[] int month_ends(matrix yields, array[] int year, array[] int month, array[] int day, int from, int to) {
  array[12 * (to - from + 1)] int found = zeros_int_array(12 * (to - from + 1));
  int first = size(found);
  int last = 1;
  for (t in 1:rows(yields)) {
    int given = 0;
    for (yield in yields[t]) given += !is_nan(yield);
    if (given > 0 && year[t] >= from && year[t] <= to) {
      int at = 12 * (year[t] - from) + month[t];
      if (found[at] == 0 || day[t] > day[found[at]]) found[at] = t;
      first = min(first, at);
      last = max(last, at);
    }
  }
  if (found[first] == 0) fatal_error("the table has no yields from ", from, " to ", to);
  return found[first:last];
}

// A row's curve, with each blank on the straight line between the terms on either side of it.
vector filled(matrix yields, int t, vector terms, array[] int year, array[] int month) {
  if (t == 0) fatal_error("the table skips a month that is needed");
  vector[cols(yields)] curve = yields[t]';
  for (j in 1:size(curve)) {
    int next = j;
    while (next < size(curve) && is_nan(curve[next])) next += 1;
    if (j > 1 && next > j) {
      curve[j] = curve[j - 1] + (curve[next] - curve[j - 1]) * (terms[j] - terms[j - 1]) / (terms[next] - terms[j - 1]);
    }
    if (!(curve[j] > 0)) {
      fatal_error("month ", month[t], " of ", year[t], " has no positive yield at term ", terms[j],
                  ": choose other years or terms");
    }
  }
  return curve;
}

// Where the sorted values of a standard normal sample are expected (Blom, 1958).
vector normal_scores(int n) {
  return inv_Phi((linspaced_vector(n, 1, n) - 0.375) / (n + 0.25));
}

real polynomial(real x, row_vector coefficients) {
  return coefficients * pow(x, linspaced_vector(size(coefficients), 0, size(coefficients) - 1));
}

// The p-value of the Shapiro-Wilk test of normality, for 12 to 5,000 values (Royston, 1992).
real shapiro_wilk(vector x) {
  int n = size(x);
  vector[n] m = normal_scores(n);
  vector[2] ends = m[(n - 1):n] / norm2(m)
                   + [polynomial(inv_sqrt(n), [0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633]),
                      polynomial(inv_sqrt(n), [0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056])]';
  vector[n - 4] middle = m[3:(n - 2)] * sqrt(1 - 2 * dot_self(ends)) / norm2(m[3:(n - 2)]);
  real w = square(dot_product(append_row(append_row(-reverse(ends), middle), ends), sort_asc(x)))
           / ((n - 1) * variance(x));
  return Phi((polynomial(log(n), [-1.5861, -0.31082, -0.083751, 0.0038915]) - log1m(w))
             / exp(polynomial(log(n), [-0.4803, -0.082676, 0.0030302])));
}

// The probability that Hotelling's T-squared, of k means from n observations, is at least this large.
real hotelling_tail(real t_squared, int k, int n) {
  return inc_beta((n - k) / 2.0, k / 2.0, (n - 1) / (n - 1 + t_squared));
}
