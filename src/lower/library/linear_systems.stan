// General square matrices: division, inverses, determinants, powers and exponentials.
// A matrix is factored as plain values, and a first-order term then carries the derivative.

// Elimination with partial pivoting, on values. The matrix has U, and L below its diagonal; L U is A[order].
// The int is the sign of that permutation.
tuple(matrix, array[] int, int) lu_decompose(matrix A) {
  check_square(A);
  int n = rows(A);
  matrix[n, n] LU = value_of(A);
  array[n] int order;
  for (i in 1:n) order[i] = i;
  int parity = 1;
  for (k in 1:(n - 1)) {
    int best = k;
    real greatest = abs(LU[k, k]);
    for (i in (k + 1):n) {
      if (abs(LU[i, k]) > greatest) {
        best = i;
        greatest = abs(LU[i, k]);
      }
    }
    if (best != k) {
      row_vector[n] displaced = LU[k];
      int origin = order[k];
      LU[k] = LU[best];
      order[k] = order[best];
      LU[best] = displaced;
      order[best] = origin;
      parity = -parity;
    }
    for (i in (k + 1):n) {
      real ratio = scaled(LU[i, k], 1 / LU[k, k]);
      LU[i, k] = ratio;
      for (j in (k + 1):n) LU[i, j] -= ratio * LU[k, j];
    }
  }
  return (LU, order, parity);
}

vector lu_solve(tuple(matrix, array[] int, int) factors, vector b) {
  return substitute_backwards(factors.1, substitute_forwards(factors.1, ones_vector(size(b)), b[factors.2]));
}

matrix lu_solve(tuple(matrix, array[] int, int) factors, matrix B) {
  matrix[cols(B), rows(B)] solutions;
  for (j in 1:cols(B)) solutions[j] = lu_solve(factors, col(B, j))';
  return solutions';
}

// One step of iterative refinement has the derivative of the solution.
matrix mdivide_left(matrix A, matrix B) {
  int n = rows(A);
  check_rows(B, n);
  tuple(matrix[n, n], array[n] int, int) factors = lu_decompose(A);
  matrix[n, cols(B)] X = lu_solve(factors, value_of(B));
  return has_derivative() ? X + lu_solve(factors, B - A * X) : X;
}

vector mdivide_left(matrix A, vector b) {
  return col(mdivide_left(A, to_matrix(b)), 1);
}

matrix mdivide_right(matrix B, matrix A) {
  check_columns(B, rows(A));
  return mdivide_left(A', B')';
}

row_vector mdivide_right(row_vector b, matrix A) {
  check_size(b, rows(A));
  return mdivide_left(A', b')';
}

matrix inverse(matrix A) {
  return mdivide_left(A, identity_matrix(rows(A)));
}

// Zero, with the derivative of the log determinant (Jacobi's formula).
real determinant_change(tuple(matrix, array[] int, int) factors, matrix A) {
  return has_derivative() ? sum(scaled(change_of(A), lu_solve(factors, identity_matrix(rows(A)))')) : 0;
}

real log_determinant(matrix A) {
  int n = rows(A);
  tuple(matrix[n, n], array[n] int, int) factors = lu_decompose(A);
  return sum(log(abs(diagonal(factors.1)))) + determinant_change(factors, A);
}

real determinant(matrix A) {
  int n = rows(A);
  tuple(matrix[n, n], array[n] int, int) factors = lu_decompose(A);
  return factors.3 * prod(diagonal(factors.1)) * (1 + determinant_change(factors, A));
}

matrix matrix_power(matrix A, int exponent) {
  check_square(A);
  check_nonnegative(exponent);
  matrix[rows(A), rows(A)] power = identity_matrix(rows(A));
  matrix[rows(A), rows(A)] base = A;
  int left = exponent;
  while (left > 0) {
    if (left % 2 == 1) power = power * base;
    left = left %/% 2;
    if (left > 0) base = base * base;
  }
  return power;
}

// Scaling and squaring, with the Pade approximant of degree 7, exact to f64 below a norm of 0.95 (Higham, 2005).
matrix matrix_exp(matrix A) {
  check_square(A);
  int n = rows(A);
  real magnitude = 0;
  for (i in 1:n) magnitude = max(magnitude, norm1(value_of(A[i])));
  int squarings = truncated(finite_or_zero(max(0.0, 1 + log(magnitude / 0.95) / log(2))));
  matrix[n, n] X = A * pow(0.5, squarings);
  matrix[n, n] X2 = X * X;
  matrix[n, n] X4 = X2 * X2;
  matrix[n, n] X6 = X4 * X2;
  matrix[n, n] even = add_diag((56 * X6 + 25200 * X4 + 1995840 * X2) / 17297280, 1);
  matrix[n, n] odd = X * add_diag((X6 + 1512 * X4 + 277200 * X2) / 17297280, 0.5);
  matrix[n, n] power = mdivide_left(even - odd, even + odd);
  for (k in 1:squarings) power = power * power;
  return power;
}

matrix matrix_exp_multiply(matrix A, matrix B) {
  return matrix_exp(A) * B;
}

matrix scale_matrix_exp_multiply(real t, matrix A, matrix B) {
  return matrix_exp(t * A) * B;
}
