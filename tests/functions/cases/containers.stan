// The symmetric matrix with this lower triangle, by rows.

matrix symmetric(array[] real x) {
  return [[x[1], x[2], x[4]], [x[2], x[3], x[5]], [x[4], x[5], x[6]]];
}

// A partial sum, and a job of a map.

real weighted_squares(array[] real slice, int first, int last, real weight) {
  return weight * sum(square(slice));
}

vector job(vector shared, vector own, array[] real x_r, array[] int x_i) {
  return rep_vector(shared[1] * own[1] + x_r[1], x_i[1]);
}
