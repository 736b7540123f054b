// The QR and singular value decompositions. Their signs are Stan's, which is why the rotations go in its order.

// The u, zero before `first`, for which I - u u' makes x zero after `first`.
vector reflector(vector x, int first) {
  vector[size(x)] u;
  for (i in 1:size(x)) u[i] = i < first ? 0 : x[i];
  real length = norm2(u);
  real lead = x[first] >= 0 ? x[first] + length : x[first] - length;
  u[first] = lead;
  return u * (length == 0 ? 0 : 1 / (sqrt(length) * sqrt(abs(lead))));
}

// Householder's method, with the first `width` columns of Q and rows of R. Both are built by columns.
tuple(matrix, matrix) householder_qr(matrix A, int width) {
  int m = rows(A);
  int n = cols(A);
  int depth = min(m, n);
  array[depth] vector[m] reflectors;
  matrix[width, n] R;
  for (j in 1:n) {
    vector[m] column = col(A, j);
    for (k in 1:min(j, depth)) {
      if (k == j) reflectors[k] = reflector(column, k);
      real along = dot_product(reflectors[k], column);
      column -= along * reflectors[k];
    }
    for (i in 1:width) R[i, j] = i <= j ? column[i] : 0;
  }
  matrix[m, width] Q;
  for (j in 1:width) {
    vector[m] column = one_hot_vector(m, j);
    for (back in 1:min(j, depth)) {
      int k = min(j, depth) + 1 - back;
      real along = dot_product(reflectors[k], column);
      column -= along * reflectors[k];
    }
    Q[:, j] = column;
  }
  return (Q, R);
}

tuple(matrix, matrix) positive_qr(matrix A, int width) {
  tuple(matrix[rows(A), width], matrix[width, cols(A)]) factors = householder_qr(A, width);
  vector[width] signs = ones_vector(width);
  for (i in 1:min(width, cols(A))) signs[i] = factors.2[i, i] < 0 ? -1 : 1;
  return (diag_post_multiply(factors.1, signs), diag_pre_multiply(signs, factors.2));
}

tuple(matrix, matrix) qr_thin(matrix A) {
  return positive_qr(A, min(rows(A), cols(A)));
}

matrix qr_thin_Q(matrix A) {
  return qr_thin(A).1;
}

matrix qr_thin_R(matrix A) {
  return qr_thin(A).2;
}

tuple(matrix, matrix) qr(matrix A) {
  return positive_qr(A, rows(A));
}

matrix qr_Q(matrix A) {
  return qr(A).1;
}

matrix qr_R(matrix A) {
  return append_row(qr_thin_R(A), rep_matrix(0, max(rows(A) - cols(A), 0), cols(A)));
}

// The permutation matrix that puts next, each time, the column with the most outside the span of those before.
matrix column_pivots(matrix A) {
  int n = cols(A);
  matrix[n, rows(A)] rest = A';
  matrix[n, n] P = rep_matrix(0, n, n);
  for (k in 1:n) {
    vector[n] lengths = rows_dot_self(rest);
    for (j in 1:n) {
      if (sum(P[j]) > 0) lengths[j] = -1;
    }
    int best = sort_indices_desc(lengths)[1];
    P[best, k] = 1;
    row_vector[rows(A)] direction = rest[best];
    vector[n] shares = scaled(rest * direction', 1 / lengths[best]);
    rest -= shares * direction;
  }
  return P;
}

matrix rotation(real angle) {
  return [[cos(angle), sin(angle)], [-sin(angle), cos(angle)]];
}

// The angle of at most a quarter turn whose tangent is y / x.
real acute_angle(real y, real x) {
  return y == 0 ? 0 : atan(y / x);
}

// The gap between one and the next number, or a little less where the arithmetic is narrower than f64.
real rounding_unit() {
  return 2.220446049250313 * square(tolerance());
}

// Kogbetliantz's method for a square matrix: each pair of rotations makes one 2 by 2 block diagonal.
tuple(matrix, vector, matrix) jacobi_svd(matrix A) {
  int n = rows(A);
  matrix[n, n] W = A;
  matrix[n, n] left = identity_matrix(n);
  matrix[n, n] right = identity_matrix(n);
  int sweeps = 0;
  int rotated = 1;
  while (rotated && sweeps < 60) {
    real negligible = 2 * rounding_unit() * max(abs(diagonal(W)));
    rotated = 0;
    sweeps += 1;
    for (p in 2:n) {
      for (q in 1:(p - 1)) {
        if (max(abs(W[p, q]), abs(W[q, p])) > negligible) {
          array[2] int pair = {p, q};
          real skew = acute_angle(W[q, p] - W[p, q], W[p, p] + W[q, q]);
          matrix[2, 2] symmetric = rotation(skew) * W[pair, pair];
          real turn = 0.5 * acute_angle(2 * symmetric[1, 2], symmetric[2, 2] - symmetric[1, 1]);
          matrix[2, 2] before = rotation(skew - turn);
          matrix[2, 2] after = rotation(turn);
          W[pair] = before * W[pair];
          W[:, pair] = W[:, pair] * after;
          left[pair] = before * left[pair];
          right[pair] = after' * right[pair];
          rotated = 1;
        }
      }
    }
  }
  for (i in 1:n) {
    if (W[i, i] < 0) left[i] = -left[i];
  }
  vector[n] values = abs(diagonal(W));
  array[n] int order = sort_indices_desc(values);
  return (left[order]', values[order], right[order]');
}

// The thin decomposition, with no derivative. QR first reduces an oblong matrix to a square one.
tuple(matrix, vector, matrix) svd_values(matrix A) {
  if (rows(A) == cols(A)) return jacobi_svd(value_of(A));
  int wide = rows(A) < cols(A);
  int m = max(rows(A), cols(A));
  int n = min(rows(A), cols(A));
  matrix[m, n] tall = value_of(wide ? A' : A);
  matrix[n, n] P = column_pivots(tall);
  tuple(matrix[m, n], matrix[n, n]) factors = householder_qr(tall * P, n);
  tuple(matrix[n, n], vector[n], matrix[n, n]) core = jacobi_svd(wide ? factors.2' : factors.2);
  if (wide) return (P * core.1, core.2, factors.1 * core.3);
  return (factors.1 * core.1, core.2, P * core.3);
}

real reciprocal_or_zero(real x) {
  return x == 0 ? 0 : 1 / x;
}

// Element [i, j] is 1 / (x[j] - x[i]). Vectors that share a value have no derivative towards each other.
matrix reciprocal_gaps(vector x) {
  return reciprocal_or_zero(rep_matrix(x', size(x)) - rep_matrix(x, size(x)));
}

// The first-order change in the left singular vectors (Townsend, 2016).
matrix singular_vector_change(matrix U, vector s, matrix V, matrix change) {
  int n = size(s);
  matrix[rows(U), n] image = change * V;
  matrix[n, n] inside = U' * image;
  matrix[n, n] weighted = diag_post_multiply(inside, s);
  return U * (reciprocal_gaps(square(s)) .* (weighted + weighted'))
         + diag_post_multiply(image - U * inside, reciprocal_or_zero(s));
}

tuple(matrix, vector, matrix) svd(matrix A) {
  int n = min(rows(A), cols(A));
  tuple(matrix[rows(A), n], vector[n], matrix[cols(A), n]) parts = svd_values(A);
  if (!has_derivative()) return parts;
  matrix[rows(A), cols(A)] change = change_of(A);
  return (parts.1 + singular_vector_change(parts.1, parts.2, parts.3, change),
          parts.2 + columns_dot_product(parts.1, change * parts.3)',
          parts.3 + singular_vector_change(parts.3, parts.2, parts.1, change'));
}

matrix svd_U(matrix A) {
  return svd(A).1;
}

vector singular_values(matrix A) {
  return svd(A).2;
}

matrix svd_V(matrix A) {
  return svd(A).3;
}

// The derivative is that of Golub and Pereyra (1973), ordered so that nothing is rows(A) by rows(A).
matrix tall_pseudoinverse(matrix A) {
  int m = rows(A);
  int n = cols(A);
  tuple(matrix[m, n], vector[n], matrix[n, n]) parts = svd_values(A);
  real negligible = 8 * n * rounding_unit() * max(parts.2);
  vector[n] reciprocals;
  for (i in 1:n) reciprocals[i] = parts.2[i] <= negligible ? 0 : 1 / parts.2[i];
  matrix[n, m] P = diag_post_multiply(parts.3, reciprocals) * parts.1';
  if (!has_derivative()) return P;
  matrix[m, n] change = change_of(A);
  matrix[n, n] moved = P * change;
  return P + (add_diag(-P * value_of(A), 1) * moved' - moved) * P
         + tcrossprod(P) * (change' - (change' * value_of(A)) * P);
}

matrix generalized_inverse(matrix A) {
  return rows(A) >= cols(A) ? tall_pseudoinverse(A) : tall_pseudoinverse(A')';
}
