// Eigenvalues and eigenvectors of symmetric matrices, by algorithms 8.3.1 to 8.3.3 of Golub and Van Loan (2013).
// The choices of sign and the test for convergence are Stan's, so that the eigenvectors point the same way.

// The diagonal and the subdiagonal of B A B', and the orthogonal B.
tuple(vector, vector, matrix) tridiagonalize(matrix A) {
  int n = rows(A);
  matrix[n, n] T = A;
  matrix[n, n] basis = identity_matrix(n);
  for (k in 1:(n - 2)) {
    if (dot_self(tail(T[k], n - k - 1)) > 0) {
      vector[n] u = reflector(T[k]', k + 1);
      vector[n] image = zeros_vector(n);
      for (i in k:n) {
        for (j in (k + 1):n) image[i] += T[i, j] * u[j];
      }
      real along = 0.5 * dot_product(u, image);
      image -= along * u;
      for (i in k:n) {
        for (j in k:n) T[i, j] -= u[i] * image[j] + image[i] * u[j];
      }
      row_vector[n] shadow = u' * basis;
      basis -= u * shadow;
      // Stan has a closed form for this size, whose first subdiagonal element is positive.
      if (n == 3) {
        if (T[2, 1] < 0) {
          T[2, 1] = -T[2, 1];
          basis[2:3] = -basis[2:3];
        }
      }
    }
  }
  vector[n] below = zeros_vector(n);
  for (i in 2:n) below[i - 1] = T[i, i - 1];
  return (diagonal(T), below, basis);
}

// The eigenvalue of [[a, b], [b, c]] that is nearer c.
real wilkinson_shift(real a, real b, real c) {
  real half = 0.5 * (a - c);
  real radius = sqrt(square(half) + square(b));
  return half == 0 ? c - abs(b) : c - square(b) / (half > 0 ? half + radius : half - radius);
}

// The eigenvectors as rows, and the eigenvalues in rising order, with no derivative.
tuple(matrix, vector) symmetric_eigen_values(matrix A) {
  check_symmetric(A);
  int n = rows(A);
  real scale = max(abs(value_of(A)));
  tuple(vector[n], vector[n], matrix[n, n]) start = tridiagonalize(scaled(value_of(A), 1 / scale));
  vector[n] d = start.1;
  vector[n] e = start.2;
  matrix[n, n] basis = start.3;
  int last = n;
  int steps = 0;
  while (last > 1 && steps < 30 * n) {
    int first = 1;
    for (i in 1:(last - 1)) {
      if (!(square(e[i] / rounding_unit()) > abs(d[i]) + abs(d[i + 1]))) first = i + 1;
    }
    if (first > 1) e[first - 1] = 0;
    if (first == last) {
      last -= 1;
    } else {
      real x = d[first] - wilkinson_shift(d[last - 1], e[last - 1], d[last]);
      real bulge = e[first];
      for (k in first:(last - 1)) {
        real radius = hypot(x, bulge);
        real c = bulge == 0 ? 1 : x / radius;
        real s = bulge == 0 ? 0 : bulge / radius;
        if (k > first) e[k - 1] = c * x + s * bulge;
        real mixed = s * (d[k + 1] - d[k]) + 2 * c * e[k];
        d[k] += s * mixed;
        d[k + 1] -= s * mixed;
        x = c * mixed - e[k];
        e[k] = x;
        bulge = s * e[k + 1];
        e[k + 1] *= c;
        for (j in 1:n) {
          real above = basis[k, j];
          basis[k, j] = c * above + s * basis[k + 1, j];
          basis[k + 1, j] = c * basis[k + 1, j] - s * above;
        }
      }
      steps += 1;
    }
  }
  if (last > 1) reject("the eigenvalues did not converge");
  array[n] int order = sort_indices_asc(d);
  return (basis[order], scale * d[order]);
}

// First-order perturbation theory carries the derivative.
tuple(matrix, vector) eigendecompose_sym(matrix A) {
  int n = rows(A);
  tuple(matrix[n, n], vector[n]) parts = symmetric_eigen_values(A);
  if (!has_derivative()) return (parts.1', parts.2);
  matrix[n, n] image = parts.1 * change_of(A);
  return (parts.1' + parts.1' * (reciprocal_gaps(parts.2) .* (image * parts.1')),
          parts.2 + rows_dot_product(image, parts.1));
}

matrix eigenvectors_sym(matrix A) {
  return eigendecompose_sym(A).1;
}

vector eigenvalues_sym(matrix A) {
  return eigendecompose_sym(A).2;
}
