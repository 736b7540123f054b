// Dot products, quadratic forms, and products that use the structure of a matrix.

real dot_product(vector x, vector y) {
  check_size(y, size(x));
  real total = 0;
  for (i in 1:size(x)) total += x[i] * y[i];
  return total;
}

real dot_self(vector x) {
  return sum(square(x));
}

vector rows_dot_product(matrix x, matrix y) {
  check_shape(y, rows(x), cols(x));
  vector[rows(x)] products;
  for (i in 1:rows(x)) products[i] = dot_product(x[i], y[i]);
  return products;
}

vector rows_dot_product(vector x, vector y) {
  return x .* y;
}

vector rows_dot_product(row_vector x, row_vector y) {
  return rep_vector(dot_product(x, y), 1);
}

row_vector columns_dot_product(matrix x, matrix y) {
  check_shape(y, rows(x), cols(x));
  return rows_dot_product(x', y')';
}

row_vector columns_dot_product(vector x, vector y) {
  return rows_dot_product(x', y')';
}

row_vector columns_dot_product(row_vector x, row_vector y) {
  return x .* y;
}

vector rows_dot_self(matrix x) {
  return rows_dot_product(x, x);
}

vector rows_dot_self(vector x) {
  return rows_dot_product(x, x);
}

vector rows_dot_self(row_vector x) {
  return rows_dot_product(x, x);
}

row_vector columns_dot_self(matrix x) {
  return columns_dot_product(x, x);
}

row_vector columns_dot_self(vector x) {
  return columns_dot_product(x, x);
}

row_vector columns_dot_self(row_vector x) {
  return columns_dot_product(x, x);
}

matrix symmetrize_from_lower_tri(matrix x) {
  check_square(x);
  matrix[rows(x), rows(x)] symmetric;
  for (i in 1:rows(x)) {
    for (j in 1:rows(x)) symmetric[i, j] = x[max(i, j), min(i, j)];
  }
  return symmetric;
}

matrix tcrossprod(matrix x) {
  matrix[rows(x), rows(x)] products;
  for (i in 1:rows(x)) {
    for (j in 1:i) products[i, j] = dot_product(x[i], x[j]);
  }
  return symmetrize_from_lower_tri(products);
}

matrix crossprod(matrix x) {
  return tcrossprod(x');
}

matrix multiply_lower_tri_self_transpose(matrix x) {
  matrix[rows(x), rows(x)] products;
  for (i in 1:rows(x)) {
    for (j in 1:i) {
      real total = 0;
      for (k in 1:min(j, cols(x))) total += x[i, k] * x[j, k];
      products[i, j] = total;
    }
  }
  return symmetrize_from_lower_tri(products);
}

matrix diag_pre_multiply(vector v, matrix x) {
  check_size(v, rows(x));
  return rep_matrix(v, cols(x)) .* x;
}

matrix diag_post_multiply(matrix x, vector v) {
  check_size(v, cols(x));
  return x .* rep_matrix(v', rows(x));
}

matrix add_diag(matrix x, vector d) {
  check_size(d, min(rows(x), cols(x)));
  matrix[rows(x), cols(x)] total = x;
  for (i in 1:size(d)) total[i, i] = x[i, i] + d[i];
  return total;
}

matrix add_diag(matrix x, real d) {
  return add_diag(x, rep_vector(d, min(rows(x), cols(x))));
}

real quad_form(matrix A, vector b) {
  check_shape(A, size(b), size(b));
  return dot_product(b, A * b);
}

matrix quad_form(matrix A, matrix B) {
  check_shape(A, rows(B), rows(B));
  return B' * (A * B);
}

real quad_form_sym(matrix A, vector b) {
  check_symmetric(A);
  return quad_form(A, b);
}

matrix symmetric_part(matrix x) {
  return 0.5 * (x + x');
}

matrix quad_form_sym(matrix A, matrix B) {
  check_symmetric(A);
  return symmetric_part(quad_form(A, B));
}

// Multiplying the scales first keeps a symmetric matrix exactly so.
matrix quad_form_diag(matrix A, vector v) {
  check_shape(A, size(v), size(v));
  return A .* (v * v');
}

real trace(matrix x) {
  return sum(diagonal(x));
}

real trace_dot(matrix A, matrix B) {
  check_shape(B, cols(A), rows(A));
  return sum(A .* B');
}

real trace_quad_form(matrix A, vector b) {
  return quad_form(A, b);
}

real trace_quad_form(matrix A, matrix B) {
  check_shape(A, rows(B), rows(B));
  return sum(B .* (A * B));
}

real trace_gen_quad_form(matrix D, matrix A, matrix B) {
  check_shape(D, cols(B), cols(B));
  return trace_dot(D, quad_form(A, B));
}
