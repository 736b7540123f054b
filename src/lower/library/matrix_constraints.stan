// Stan's transforms between free numbers and constrained matrices.

// Along each side of a sum-to-zero matrix, Stan puts the first element of the Helmert transform last.
matrix rows_from_helmert(matrix y) {
  int n = cols(y);
  matrix[rows(y), n + 1] x;
  for (i in 1:rows(y)) {
    vector[n + 1] line = from_helmert(y[i]');
    for (j in 1:n) x[i, j] = line[j + 1];
    x[i, n + 1] = line[1];
  }
  return x;
}

matrix rows_to_helmert(matrix x) {
  int n = cols(x) - 1;
  matrix[rows(x), n] y;
  for (i in 1:rows(x)) y[i] = to_helmert(append_row(x[i, n + 1], head(x[i], n)'))';
  return y;
}

matrix sum_to_zero_jacobian(matrix y) {
  return rows_from_helmert(rows_from_helmert(y')');
}

matrix sum_to_zero_unconstrain(matrix x) {
  check_sum_to_zero(x);
  return rows_to_helmert(rows_to_helmert(x')');
}

matrix stochastic_row_jacobian(matrix y) {
  matrix[rows(y), cols(y) + 1] x;
  for (i in 1:rows(y)) x[i] = simplex_jacobian(y[i]')';
  return x;
}

matrix stochastic_row_unconstrain(matrix x) {
  check_stochastic_row(x);
  matrix[rows(x), cols(x) - 1] y;
  for (i in 1:rows(x)) y[i] = to_helmert(log(x[i]'))';
  return y;
}

matrix stochastic_column_jacobian(matrix y) {
  return stochastic_row_jacobian(y')';
}

matrix stochastic_column_unconstrain(matrix x) {
  check_stochastic_column(x);
  return stochastic_row_unconstrain(x')';
}

// The number of elements in the lower triangle of an n by n matrix, with its diagonal.
int triangle_size(int n) {
  return (n * (n + 1)) %/% 2;
}

// Where element [i, j], below the diagonal, comes when those of an n by n matrix are listed by rows or by columns.
int position_below_diagonal(int i, int j, int n, int by_columns) {
  return by_columns ? (j - 1) * n + i - triangle_size(j) : triangle_size(i - 2) + j;
}

// The Cholesky factor whose canonical partial correlations are tanh(y) (Lewandowski, Kurowicka and Joe, 2009).
// What is `left` of a row's squared length is a product of 1 - tanh(y)^2. Where Stan goes by rows it subtracts instead,
// which cancels. In f64 that value is taken, so that the density is Stan's own, for as long as it has any digits left.
matrix partial_correlations_jacobian(vector y, int n, int by_columns) {
  check_size(y, triangle_size(n - 1));
  matrix[n, n] factor;
  for (i in 1:n) {
    vector[n] left;
    real used = 0;
    left[1] = 1;
    for (j in 1:(i - 1)) {
      real free = y[position_below_diagonal(i, j, n, by_columns)];
      real log_sech = log(2) + free - log1p_exp(2 * free);
      jacobian += 2 * log_sech + 0.5 * log(left[j]);
      factor[i, j] = tanh(free) * sqrt(left[j]);
      used += square(value_of(factor[i, j]));
      real product = left[j] * exp(2 * log_sech);
      left[j + 1] = !by_columns && tolerance() <= 1e-8 && 1 - used > 1e-14 ? 1 - used + change_of(product) : product;
    }
    factor[i, i] = sqrt(left[i]);
    for (j in (i + 1):n) factor[i, j] = 0;
  }
  return factor;
}

vector free_partial_correlations(matrix factor, int by_columns) {
  int n = rows(factor);
  vector[triangle_size(n - 1)] y;
  for (i in 2:n) {
    real squares_after = square(factor[i, i]);
    for (step in 1:(i - 1)) {
      int j = i - step;
      y[position_below_diagonal(i, j, n, by_columns)] = asinh(factor[i, j] / sqrt(squares_after));
      squares_after += square(factor[i, j]);
    }
  }
  return y;
}

matrix cholesky_factor_corr_jacobian(vector y, int n) {
  return partial_correlations_jacobian(y, n, 0);
}

vector cholesky_factor_corr_unconstrain(matrix x) {
  check_cholesky_factor_corr(x);
  return free_partial_correlations(x, 0);
}

matrix corr_matrix_jacobian(vector y, int n) {
  matrix[n, n] factor = partial_correlations_jacobian(y, n, 1);
  for (i in 2:(n - 1)) jacobian += (n - i) * log(factor[i, i]);
  return multiply_lower_tri_self_transpose(factor);
}

vector corr_matrix_unconstrain(matrix x) {
  check_unit_diagonal(x);
  return free_partial_correlations(cholesky_decompose(x), 1);
}

// The number of elements on or below the diagonal of an m by n matrix.
int trapezoid_size(int m, int n) {
  return triangle_size(min(m, n)) + max(m - n, 0) * n;
}

matrix cholesky_factor_cov_jacobian(vector y, int m, int n) {
  if (m < n) fatal_error("a Cholesky factor cannot be ", m, " by ", n, ": it must have no more columns than rows");
  check_size(y, trapezoid_size(m, n));
  matrix[m, n] factor;
  for (i in 1:n) {
    for (j in 1:(i - 1)) factor[i, j] = y[triangle_size(i - 1) + j];
    jacobian += y[triangle_size(i)];
    factor[i, i] = exp(y[triangle_size(i)]);
    for (j in (i + 1):n) factor[i, j] = 0;
  }
  for (i in (n + 1):m) {
    for (j in 1:n) factor[i, j] = y[triangle_size(n) + (i - n - 1) * n + j];
  }
  return factor;
}

vector cholesky_factor_cov_unconstrain(matrix x) {
  check_cholesky_factor_cov(x);
  int n = cols(x);
  vector[trapezoid_size(rows(x), n)] y;
  for (i in 1:rows(x)) {
    for (j in 1:min(i, n)) y[trapezoid_size(i - 1, n) + j] = i == j ? log(x[i, j]) : x[i, j];
  }
  return y;
}

matrix cov_matrix_jacobian(vector y, int n) {
  matrix[n, n] factor = cholesky_factor_cov_jacobian(y, n, n);
  for (i in 1:n) jacobian += log(2) + (n - i + 1) * y[triangle_size(i)];
  return multiply_lower_tri_self_transpose(factor);
}

vector cov_matrix_unconstrain(matrix x) {
  return cholesky_factor_cov_unconstrain(cholesky_decompose(x));
}
