// Reduces a case's result to one number, in which each element has a weight of its own.

real digest(real x) {
  return x;
}

real digest(array[] real x) {
  real total = 0;
  for (i in 1:size(x)) total += x[i] * (0.75 + 0.25 * i);
  return total;
}

real digest(vector x) {
  return digest(to_array_1d(x));
}

real digest(row_vector x) {
  return digest(to_array_1d(x));
}

real digest(matrix x) {
  real total = 0;
  for (i in 1:rows(x)) total += digest(x[i]) / i;
  return total;
}

real digest(array[,] real x) {
  real total = 0;
  for (i in 1:size(x)) total += digest(x[i]) / (i + 0.5);
  return total;
}

real digest(array[] vector x) {
  real total = 0;
  for (i in 1:size(x)) total += digest(x[i]) / (i + 0.5);
  return total;
}

real digest(array[] row_vector x) {
  real total = 0;
  for (i in 1:size(x)) total += digest(x[i]) / (i + 0.5);
  return total;
}

real digest(array[] matrix x) {
  real total = 0;
  for (i in 1:size(x)) total += digest(x[i]) / (i + 0.5);
  return total;
}
