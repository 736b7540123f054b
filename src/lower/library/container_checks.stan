// Checks of the sizes and the constraints of containers. The compiler puts the argument's name before each message.

void check_size(vector x, int n) {
  if (size(x) != n) fatal_error("has ", size(x), " elements, but must have ", n);
}

void check_count(array[] vector x, int n) {
  if (size(x) != n) fatal_error("has ", size(x), " vectors, but must have ", n);
}

void check_not_empty(vector x) {
  if (size(x) == 0) fatal_error("is empty, but must have at least one element");
}

void check_rows(matrix x, int n) {
  if (rows(x) != n) fatal_error("has ", rows(x), " rows, but must have ", n);
}

void check_columns(matrix x, int n) {
  if (cols(x) != n) fatal_error("has ", cols(x), " columns, but must have ", n);
}

void check_shape(matrix x, int m, int n) {
  if (rows(x) != m || cols(x) != n) fatal_error("is ", rows(x), " by ", cols(x), ", but must be ", m, " by ", n);
}

void check_square(matrix x) {
  if (rows(x) != cols(x)) fatal_error("is ", rows(x), " by ", cols(x), ", but must be square");
}

// The tolerance grows with the entries, as their rounding errors do.
void check_symmetric(matrix x) {
  check_square(x);
  for (i in 2:rows(x)) {
    for (j in 1:(i - 1)) {
      real magnitude = max(abs(x[i, j]), sqrt(abs(x[i, i])) * sqrt(abs(x[j, j])));
      if (!(abs(x[i, j] - x[j, i]) <= tolerance() * max(1.0, magnitude))) {
        reject("is not symmetric: element [", i, ",", j, "] is ", x[i, j], ", but [", j, ",", i, "] is ", x[j, i]);
      }
    }
  }
}

void check_lower_triangular(matrix x) {
  for (i in 1:rows(x)) {
    for (j in (i + 1):cols(x)) {
      if (x[i, j] != 0) reject("is not lower triangular: element [", i, ",", j, "] is ", x[i, j]);
    }
  }
}

// `pivots` is the diagonal of the unchecked Cholesky factor of x.
void check_positive_definite(matrix x, vector pivots) {
  for (i in 1:rows(x)) {
    if (!(pivots[i] > 0)) reject("is not positive definite");
  }
}

void check_simplex(vector x) {
  check_not_empty(x);
  real total = sum(x);
  if (!(abs(total - 1) <= tolerance())) reject("is not a simplex: its elements sum to ", total, ", not 1");
  for (i in 1:size(x)) {
    if (!(x[i] >= 0)) reject("is not a simplex: element ", i, " is ", x[i]);
  }
}

void check_stochastic_row(matrix x) {
  check_nonnegative(x);
  for (i in 1:rows(x)) {
    real total = sum(x[i]);
    if (!(abs(total - 1) <= tolerance())) reject("is not stochastic: row ", i, " sums to ", total, ", not 1");
  }
}

void check_stochastic_column(matrix x) {
  check_nonnegative(x);
  for (j in 1:cols(x)) {
    real total = sum(col(x, j));
    if (!(abs(total - 1) <= tolerance())) reject("is not stochastic: column ", j, " sums to ", total, ", not 1");
  }
}

void check_unit_vector(vector x) {
  check_not_empty(x);
  real total = dot_self(x);
  if (!(abs(total - 1) <= tolerance())) reject("is not a unit vector: its squares sum to ", total, ", not 1");
}

int sums_to_zero(vector x) {
  return abs(sum(x)) <= tolerance() * max(1.0, norm1(x));
}

void check_sum_to_zero(vector x) {
  check_not_empty(x);
  if (!sums_to_zero(x)) reject("sums to ", sum(x), ", but must sum to zero");
}

void check_sum_to_zero(matrix x) {
  for (i in 1:rows(x)) {
    if (!sums_to_zero(x[i]')) reject("sums to ", sum(x[i]), " in row ", i, ", but must sum to zero");
  }
  for (j in 1:cols(x)) {
    if (!sums_to_zero(col(x, j))) reject("sums to ", sum(col(x, j)), " in column ", j, ", but must sum to zero");
  }
}

void check_ordered(vector x) {
  for (i in 2:size(x)) {
    if (!(x[i] > x[i - 1])) reject("is not ordered: element ", i, " is ", x[i], ", and the one before is ", x[i - 1]);
  }
}

void check_positive_ordered(vector x) {
  if (size(x) > 0) {
    if (!(x[1] >= 0)) reject("starts at ", x[1], ", but must not be negative");
  }
  check_ordered(x);
}

void check_cholesky_factor_cov(matrix x) {
  if (cols(x) > rows(x)) fatal_error("is ", rows(x), " by ", cols(x), ", but must have no more columns than rows");
  check_lower_triangular(x);
  for (i in 1:cols(x)) {
    if (!(x[i, i] > 0)) reject("is not a Cholesky factor: element [", i, ",", i, "] is ", x[i, i], ", not positive");
  }
}

void check_cholesky_factor_corr(matrix x) {
  check_square(x);
  check_cholesky_factor_cov(x);
  for (i in 1:rows(x)) {
    real total = dot_self(x[i]);
    if (!(abs(total - 1) <= tolerance())) {
      reject("is not the Cholesky factor of a correlation matrix: the squares in row ", i, " sum to ", total);
    }
  }
}

void check_cov_matrix(matrix x) {
  check_symmetric(x);
  check_positive_definite(x, diagonal(unchecked_cholesky(value_of(x))));
}

void check_unit_diagonal(matrix x) {
  check_square(x);
  for (i in 1:rows(x)) {
    if (!(abs(x[i, i] - 1) <= tolerance())) {
      reject("is not a correlation matrix: element [", i, ",", i, "] is ", x[i, i], ", not 1");
    }
  }
}

void check_corr_matrix(matrix x) {
  check_unit_diagonal(x);
  check_cov_matrix(x);
}
