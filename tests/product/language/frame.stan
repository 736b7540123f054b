functions {
  // One number that depends on each element, on its place, and on the size.
  real mix(vector v) {
    real total = size(v);
    for (i in 1:size(v)) total += sin(i + v[i]);
    return total;
  }
  real mix(row_vector v) { return mix(v'); }
  real mix(array[] real v) { return mix(to_vector(v)); }
  real mix(matrix m) { return rows(m) + mix(to_vector(m)); }
  real mix(array[,] real a) { return size(a) + mix(to_array_1d(a)); }
  real mix(array[] vector a) {
    real total = 0;
    for (i in 1:size(a)) total += sqrt(i) * mix(a[i]);
    return total;
  }
  FUNCTIONS
}
data {
  int N, zero;
  array[N] int order;
  array[6] int group;
  array[3] int first, count;
  vector[6] w;
  matrix[3, N] A;
}
BLOCKS
