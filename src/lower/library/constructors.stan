// Functions that make a container from its size.

vector linspaced_vector(int n, real low, real high) {
  check_finite(low);
  check_finite(high);
  check_greater_or_equal(high, low);
  vector[n] x;
  for (i in 1:(n - 1)) x[i] = low + (i - 1) * ((high - low) / (n - 1));
  if (n > 0) x[n] = high;
  return x;
}

row_vector linspaced_row_vector(int n, real low, real high) {
  return linspaced_vector(n, low, high)';
}

array[] real linspaced_array(int n, real low, real high) {
  return to_array_1d(linspaced_vector(n, low, high));
}

// The spacing is even, so the last may fall short of `high`. Where there are too few integers, each is repeated.
array[] int linspaced_int_array(int n, int low, int high) {
  check_greater_or_equal(high, low);
  if (n == 1) return rep_array(high, n);
  int choices = high - low + 1;
  array[n] int x;
  for (i in 1:n) {
    x[i] = low + (choices < n ? (i - 1) %/% ((n + choices - 1) %/% choices) : (i - 1) * ((high - low) %/% (n - 1)));
  }
  return x;
}

array[] int one_hot_int_array(int n, int k) {
  check_bounded(k, 1, n);
  array[n] int x;
  for (i in 1:n) x[i] = i == k;
  return x;
}

vector one_hot_vector(int n, int k) {
  return to_vector(one_hot_int_array(n, k));
}

row_vector one_hot_row_vector(int n, int k) {
  return one_hot_vector(n, k)';
}

array[] real one_hot_array(int n, int k) {
  return to_array_1d(one_hot_vector(n, k));
}

array[] int zeros_int_array(int n) {
  return rep_array(0, n);
}

array[] real zeros_array(int n) {
  return rep_array(0.0, n);
}

vector zeros_vector(int n) {
  return rep_vector(0, n);
}

row_vector zeros_row_vector(int n) {
  return rep_row_vector(0, n);
}

array[] int ones_int_array(int n) {
  return rep_array(1, n);
}

array[] real ones_array(int n) {
  return rep_array(1.0, n);
}

vector ones_vector(int n) {
  return rep_vector(1, n);
}

row_vector ones_row_vector(int n) {
  return rep_row_vector(1, n);
}

vector uniform_simplex(int n) {
  check_positive(n);
  return rep_vector(1.0 / n, n);
}

matrix identity_matrix(int n) {
  return diag_matrix(ones_vector(n));
}
