// The Cholesky factor, and what is solved with triangular and positive definite matrices.

// A nearly singular matrix magnifies every rounding. Below 32 rows Stan factors in the order used here, so a product
// that is never fused with its sum gives Stan's very factor, and refuses the same matrices.
real factor_product(real x, real y, int n) { return n < 32 ? scaled(x, y) : x * y; }

// Reads the lower triangle. It goes by columns, so that the rows below each pivot are independent.
// A matrix that is not positive definite leaves zero or NaN on the diagonal.
matrix unchecked_cholesky(matrix A) {
  int n = rows(A);
  matrix[n, n] L;
  for (j in 1:n) {
    real squares = 0;
    for (k in 1:(j - 1)) squares += factor_product(L[j, k], L[j, k], n);
    real pivot = sqrt(A[j, j] - squares);
    L[j, j] = pivot;
    for (i in (j + 1):n) {
      real known = 0;
      for (k in 1:(j - 1)) known += factor_product(L[i, k], L[j, k], n);
      L[i, j] = (A[i, j] - known) / pivot;
    }
    for (i in 1:(j - 1)) L[i, j] = 0;
  }
  return L;
}

matrix cholesky_decompose(matrix A) {
  check_symmetric(A);
  matrix[rows(A), rows(A)] L = unchecked_cholesky(A);
  check_positive_definite(A, diagonal(L));
  return L;
}

// The log determinant of a triangular matrix.
real sum_log_diagonal(matrix L) {
  return sum(log(diagonal(L)));
}

real log_determinant_spd(matrix A) {
  return 2 * sum_log_diagonal(cholesky_decompose(A));
}

// Solves with the triangle below the diagonal of L, and `pivots` in place of that diagonal.
vector substitute_forwards(matrix L, vector pivots, vector b) {
  vector[size(b)] x;
  for (i in 1:size(b)) {
    real known = 0;
    for (k in 1:(i - 1)) known += L[i, k] * x[k];
    x[i] = (b[i] - known) / pivots[i];
  }
  return x;
}

// Solves with the upper triangle of U.
vector substitute_backwards(matrix U, vector b) {
  int n = size(b);
  vector[n] x;
  for (step in 1:n) {
    int i = n + 1 - step;
    real known = 0;
    for (k in (i + 1):n) known += U[i, k] * x[k];
    x[i] = (b[i] - known) / U[i, i];
  }
  return x;
}

vector mdivide_left_tri_low(matrix L, vector b) {
  check_shape(L, size(b), size(b));
  return substitute_forwards(L, diagonal(L), b);
}

matrix mdivide_left_tri_low(matrix L, matrix B) {
  check_shape(L, rows(B), rows(B));
  matrix[cols(B), rows(B)] solutions;
  for (j in 1:cols(B)) solutions[j] = mdivide_left_tri_low(L, col(B, j))';
  return solutions';
}

row_vector mdivide_right_tri_low(row_vector b, matrix L) {
  check_shape(L, size(b), size(b));
  return substitute_backwards(L', b')';
}

matrix mdivide_right_tri_low(matrix B, matrix L) {
  check_shape(L, cols(B), cols(B));
  matrix[rows(B), cols(B)] solutions;
  for (i in 1:rows(B)) solutions[i] = mdivide_right_tri_low(B[i], L);
  return solutions;
}

vector mdivide_left_spd(matrix A, vector b) {
  matrix[rows(A), rows(A)] L = cholesky_decompose(A);
  return substitute_backwards(L', mdivide_left_tri_low(L, b));
}

matrix mdivide_left_spd(matrix A, matrix B) {
  matrix[rows(A), rows(A)] L = cholesky_decompose(A);
  return mdivide_right_tri_low(mdivide_left_tri_low(L, B)', L)';
}

row_vector mdivide_right_spd(row_vector b, matrix A) {
  return mdivide_left_spd(A, b')';
}

matrix mdivide_right_spd(matrix B, matrix A) {
  return mdivide_left_spd(A, B')';
}

matrix chol2inv(matrix L) {
  check_square(L);
  check_lower_triangular(L);
  return crossprod(mdivide_left_tri_low(L, identity_matrix(rows(L))));
}

matrix inverse_spd(matrix A) {
  return chol2inv(cholesky_decompose(A));
}
