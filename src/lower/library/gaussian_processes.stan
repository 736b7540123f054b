// Covariance functions of Gaussian processes. The stationary ones are functions of squared distances, which for one
// set of points are packed as a lower triangle, so that each pair is evaluated once.

real squared_gap(vector x, vector y, vector scales) {
  check_size(scales, size(x));
  return dot_self((x - y) ./ scales);
}

vector packed_gaps(array[] real x) {
  vector[triangle_size(size(x))] gaps;
  for (i in 1:size(x)) {
    for (j in 1:i) gaps[triangle_size(i - 1) + j] = square(x[i] - x[j]);
  }
  return gaps;
}

vector packed_gaps(array[] vector x, vector scales) {
  vector[triangle_size(size(x))] gaps;
  for (i in 1:size(x)) {
    for (j in 1:i) gaps[triangle_size(i - 1) + j] = squared_gap(x[i], x[j], scales);
  }
  return gaps;
}

vector packed_gaps(array[] vector x) {
  return packed_gaps(x, ones_vector(dims(x)[2]));
}

matrix cross_gaps(array[] real x, array[] real y) {
  return square(rep_matrix(to_vector(x), size(y)) - rep_matrix(to_row_vector(y), size(x)));
}

matrix cross_gaps(array[] vector x, array[] vector y, vector scales) {
  matrix[size(x), size(y)] gaps;
  for (i in 1:size(x)) {
    for (j in 1:size(y)) gaps[i, j] = squared_gap(x[i], y[j], scales);
  }
  return gaps;
}

matrix cross_gaps(array[] vector x, array[] vector y) {
  return cross_gaps(x, y, ones_vector(dims(x)[2]));
}

vector checked_scales(array[] real length_scale) {
  check_positive_finite(length_scale);
  return to_vector(length_scale);
}

matrix unpack_symmetric(vector packed, int n) {
  matrix[n, n] x;
  for (i in 1:n) {
    for (j in 1:n) x[i, j] = packed[triangle_size(max(i, j) - 1) + min(i, j)];
  }
  return x;
}

// The variance of a stationary kernel.
real kernel_height(real sigma, real length_scale) {
  check_positive_finite(sigma);
  check_positive(length_scale);
  return square(sigma);
}

real exp_quad_kernel(real gap, real sigma, real length_scale) {
  return kernel_height(sigma, length_scale) * exp(gap * (-0.5 / square(length_scale)));
}

matrix gp_exp_quad_cov(array[] real x, real sigma, real length_scale) {
  return unpack_symmetric(exp_quad_kernel(packed_gaps(x), sigma, length_scale), size(x));
}

matrix gp_exp_quad_cov(array[] real x, array[] real y, real sigma, real length_scale) {
  return exp_quad_kernel(cross_gaps(x, y), sigma, length_scale);
}

matrix gp_exp_quad_cov(array[] vector x, real sigma, real length_scale) {
  return unpack_symmetric(exp_quad_kernel(packed_gaps(x), sigma, length_scale), size(x));
}

matrix gp_exp_quad_cov(array[] vector x, array[] vector y, real sigma, real length_scale) {
  return exp_quad_kernel(cross_gaps(x, y), sigma, length_scale);
}

matrix gp_exp_quad_cov(array[] vector x, real sigma, array[] real length_scale) {
  return unpack_symmetric(exp_quad_kernel(packed_gaps(x, checked_scales(length_scale)), sigma, 1), size(x));
}

matrix gp_exp_quad_cov(array[] vector x, array[] vector y, real sigma, array[] real length_scale) {
  return exp_quad_kernel(cross_gaps(x, y, checked_scales(length_scale)), sigma, 1);
}

real exponential_kernel(real gap, real sigma, real length_scale) {
  return kernel_height(sigma, length_scale) * exp(sqrt(gap) * (-1 / length_scale));
}

matrix gp_exponential_cov(array[] real x, real sigma, real length_scale) {
  return unpack_symmetric(exponential_kernel(packed_gaps(x), sigma, length_scale), size(x));
}

matrix gp_exponential_cov(array[] real x, array[] real y, real sigma, real length_scale) {
  return exponential_kernel(cross_gaps(x, y), sigma, length_scale);
}

matrix gp_exponential_cov(array[] vector x, real sigma, real length_scale) {
  return unpack_symmetric(exponential_kernel(packed_gaps(x), sigma, length_scale), size(x));
}

matrix gp_exponential_cov(array[] vector x, array[] vector y, real sigma, real length_scale) {
  return exponential_kernel(cross_gaps(x, y), sigma, length_scale);
}

matrix gp_exponential_cov(array[] vector x, real sigma, array[] real length_scale) {
  return unpack_symmetric(exponential_kernel(packed_gaps(x, checked_scales(length_scale)), sigma, 1), size(x));
}

matrix gp_exponential_cov(array[] vector x, array[] vector y, real sigma, array[] real length_scale) {
  return exponential_kernel(cross_gaps(x, y, checked_scales(length_scale)), sigma, 1);
}

real matern32_kernel(real gap, real sigma, real length_scale) {
  real r = sqrt(gap) * (sqrt(3) / length_scale);
  return kernel_height(sigma, length_scale) * (1 + r) * exp(-r);
}

matrix gp_matern32_cov(array[] real x, real sigma, real length_scale) {
  return unpack_symmetric(matern32_kernel(packed_gaps(x), sigma, length_scale), size(x));
}

matrix gp_matern32_cov(array[] real x, array[] real y, real sigma, real length_scale) {
  return matern32_kernel(cross_gaps(x, y), sigma, length_scale);
}

matrix gp_matern32_cov(array[] vector x, real sigma, real length_scale) {
  return unpack_symmetric(matern32_kernel(packed_gaps(x), sigma, length_scale), size(x));
}

matrix gp_matern32_cov(array[] vector x, array[] vector y, real sigma, real length_scale) {
  return matern32_kernel(cross_gaps(x, y), sigma, length_scale);
}

matrix gp_matern32_cov(array[] vector x, real sigma, array[] real length_scale) {
  return unpack_symmetric(matern32_kernel(packed_gaps(x, checked_scales(length_scale)), sigma, 1), size(x));
}

matrix gp_matern32_cov(array[] vector x, array[] vector y, real sigma, array[] real length_scale) {
  return matern32_kernel(cross_gaps(x, y, checked_scales(length_scale)), sigma, 1);
}

real matern52_kernel(real gap, real sigma, real length_scale) {
  real r = sqrt(gap) * (sqrt(5) / length_scale);
  return kernel_height(sigma, length_scale) * (1 + r + square(r) / 3) * exp(-r);
}

matrix gp_matern52_cov(array[] real x, real sigma, real length_scale) {
  return unpack_symmetric(matern52_kernel(packed_gaps(x), sigma, length_scale), size(x));
}

matrix gp_matern52_cov(array[] real x, array[] real y, real sigma, real length_scale) {
  return matern52_kernel(cross_gaps(x, y), sigma, length_scale);
}

matrix gp_matern52_cov(array[] vector x, real sigma, real length_scale) {
  return unpack_symmetric(matern52_kernel(packed_gaps(x), sigma, length_scale), size(x));
}

matrix gp_matern52_cov(array[] vector x, array[] vector y, real sigma, real length_scale) {
  return matern52_kernel(cross_gaps(x, y), sigma, length_scale);
}

matrix gp_matern52_cov(array[] vector x, real sigma, array[] real length_scale) {
  return unpack_symmetric(matern52_kernel(packed_gaps(x, checked_scales(length_scale)), sigma, 1), size(x));
}

matrix gp_matern52_cov(array[] vector x, array[] vector y, real sigma, array[] real length_scale) {
  return matern52_kernel(cross_gaps(x, y, checked_scales(length_scale)), sigma, 1);
}

real periodic_kernel(real gap, real sigma, real length_scale, real period) {
  check_positive(period);
  real chord = sin(sqrt(gap) * (pi() / period));
  return kernel_height(sigma, length_scale) * exp(square(chord) * (-2 / square(length_scale)));
}

matrix gp_periodic_cov(array[] real x, real sigma, real length_scale, real period) {
  return unpack_symmetric(periodic_kernel(packed_gaps(x), sigma, length_scale, period), size(x));
}

matrix gp_periodic_cov(array[] real x, array[] real y, real sigma, real length_scale, real period) {
  return periodic_kernel(cross_gaps(x, y), sigma, length_scale, period);
}

matrix gp_periodic_cov(array[] vector x, real sigma, real length_scale, real period) {
  return unpack_symmetric(periodic_kernel(packed_gaps(x), sigma, length_scale, period), size(x));
}

matrix gp_periodic_cov(array[] vector x, array[] vector y, real sigma, real length_scale, real period) {
  return periodic_kernel(cross_gaps(x, y), sigma, length_scale, period);
}

matrix gp_dot_prod_cov(array[] real x, array[] real y, real sigma) {
  check_nonnegative_finite(sigma);
  return square(sigma) + to_vector(x) * to_row_vector(y);
}

matrix gp_dot_prod_cov(array[] vector x, array[] vector y, real sigma) {
  check_nonnegative_finite(sigma);
  matrix[size(x), size(y)] covariance;
  for (i in 1:size(x)) {
    for (j in 1:size(y)) covariance[i, j] = square(sigma) + dot_product(x[i], y[j]);
  }
  return covariance;
}

matrix gp_dot_prod_cov(array[] real x, real sigma) {
  return gp_dot_prod_cov(x, x, sigma);
}

matrix gp_dot_prod_cov(array[] vector x, real sigma) {
  return gp_dot_prod_cov(x, x, sigma);
}
