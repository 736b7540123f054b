// Matrices stored by compressed rows: w has the values, v their columns, and u where each row starts in both.

array[] int csr_extract_u(matrix A) {
  array[rows(A) + 1] int u;
  u[1] = 1;
  for (i in 1:rows(A)) {
    int count = 0;
    for (j in 1:cols(A)) count += A[i, j] != 0;
    u[i + 1] = u[i] + count;
  }
  return u;
}

tuple(vector, array[] int, array[] int) csr_extract(matrix A) {
  array[rows(A) + 1] int u = csr_extract_u(A);
  // The bounds tell the compiler how much room to keep where A depends on a parameter.
  int count = max(0, min(u[rows(A) + 1] - 1, num_elements(A)));
  vector[count] w;
  array[count] int v;
  int filled = 0;
  for (i in 1:rows(A)) {
    for (j in 1:cols(A)) {
      if (A[i, j] != 0) {
        filled += 1;
        w[filled] = A[i, j];
        v[filled] = j;
      }
    }
  }
  return (w, v, u);
}

vector csr_extract_w(matrix A) {
  return csr_extract(A).1;
}

array[] int csr_extract_v(matrix A) {
  return csr_extract(A).2;
}

void require_compressed_rows(int m, vector w, array[] int v, array[] int u) {
  check_size(to_vector(u), m + 1);
  check_size(to_vector(v), size(w));
  if (u[m + 1] != size(w) + 1) fatal_error("the row starts end at ", u[m + 1], ", but must end at ", size(w) + 1);
}

matrix csr_to_dense_matrix(int m, int n, vector w, array[] int v, array[] int u) {
  require_compressed_rows(m, w, v, u);
  matrix[m, n] A = rep_matrix(0, m, n);
  for (i in 1:m) {
    for (k in u[i]:(u[i + 1] - 1)) A[i, v[k]] = w[k];
  }
  return A;
}

vector csr_matrix_times_vector(int m, int n, vector w, array[] int v, array[] int u, vector b) {
  require_compressed_rows(m, w, v, u);
  check_size(b, n);
  vector[m] product;
  for (i in 1:m) {
    real total = 0;
    for (k in u[i]:(u[i + 1] - 1)) total += w[k] * b[v[k]];
    product[i] = total;
  }
  return product;
}
