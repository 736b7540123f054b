// The symmetric matrix with this lower triangle, by rows.

matrix symmetric(array[] real x) {
  return [[x[1], x[2], x[4]], [x[2], x[3], x[5]], [x[4], x[5], x[6]]];
}
