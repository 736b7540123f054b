// The multivariate normal and Student t, and the distributions built on them.
// Each density is written for arrays of vectors, so that what depends on the matrix alone is worked out once.

// The squared distance of y from mu, for the covariance L L'.
real squared_mahalanobis(vector y, vector mu, matrix L) {
  check_size(mu, size(y));
  return dot_self(mdivide_left_tri_low(L, y - mu));
}

real factored_normal_lpdf(array[] vector y, array[] vector mu, matrix L) {
  check_count(mu, size(y));
  real squares = 0;
  for (n in 1:size(y)) squares += squared_mahalanobis(y[n], mu[n], L);
  return -0.5 * squares - size(y) * sum_log_diagonal(L) - 0.5 * size(y) * rows(L) * log(2 * pi());
}

real multi_normal_lpdf(array[] vector y, array[] vector mu, matrix Sigma) {
  return factored_normal_lpdf(y | mu, cholesky_decompose(Sigma));
}

real multi_normal_lpdf(array[] vector y, vector mu, matrix Sigma) {
  return multi_normal_lpdf(y | rep_array(mu, size(y)), Sigma);
}

real multi_normal_lpdf(vector y, array[] vector mu, matrix Sigma) {
  return multi_normal_lpdf(rep_array(y, size(mu)) | mu, Sigma);
}

real multi_normal_lpdf(vector y, vector mu, matrix Sigma) {
  return multi_normal_lpdf(rep_array(y, 1) | mu, Sigma);
}

real multi_normal_cholesky_lpdf(array[] vector y, array[] vector mu, matrix L) {
  check_cholesky_factor_cov(L);
  return factored_normal_lpdf(y | mu, L);
}

real multi_normal_cholesky_lpdf(array[] vector y, vector mu, matrix L) {
  return multi_normal_cholesky_lpdf(y | rep_array(mu, size(y)), L);
}

real multi_normal_cholesky_lpdf(vector y, array[] vector mu, matrix L) {
  return multi_normal_cholesky_lpdf(rep_array(y, size(mu)) | mu, L);
}

real multi_normal_cholesky_lpdf(vector y, vector mu, matrix L) {
  return multi_normal_cholesky_lpdf(rep_array(y, 1) | mu, L);
}

real multi_normal_prec_lpdf(array[] vector y, array[] vector mu, matrix Omega) {
  check_count(mu, size(y));
  real squares = 0;
  for (n in 1:size(y)) squares += quad_form(Omega, y[n] - mu[n]);
  return -0.5 * squares + 0.5 * size(y) * log_determinant_spd(Omega) - 0.5 * size(y) * rows(Omega) * log(2 * pi());
}

real multi_normal_prec_lpdf(array[] vector y, vector mu, matrix Omega) {
  return multi_normal_prec_lpdf(y | rep_array(mu, size(y)), Omega);
}

real multi_normal_prec_lpdf(vector y, array[] vector mu, matrix Omega) {
  return multi_normal_prec_lpdf(rep_array(y, size(mu)) | mu, Omega);
}

real multi_normal_prec_lpdf(vector y, vector mu, matrix Omega) {
  return multi_normal_prec_lpdf(rep_array(y, 1) | mu, Omega);
}

// The ratio of gamma functions is taken through lbeta, which does not cancel where nu is large.
real factored_student_t_lpdf(array[] vector y, real nu, array[] vector mu, matrix L) {
  check_positive_finite(nu);
  check_count(mu, size(y));
  if (rows(L) == 0) return 0;
  real half = 0.5 * rows(L);
  real spread = 0;
  for (n in 1:size(y)) spread += log1p(squared_mahalanobis(y[n], mu[n], L) / nu);
  return size(y) * (lgamma(half) - lbeta(0.5 * nu, half) - half * log(nu * pi()) - sum_log_diagonal(L))
         - (0.5 * nu + half) * spread;
}

real multi_student_t_lpdf(array[] vector y, real nu, array[] vector mu, matrix Sigma) {
  return factored_student_t_lpdf(y | nu, mu, cholesky_decompose(Sigma));
}

real multi_student_t_lpdf(array[] vector y, real nu, vector mu, matrix Sigma) {
  return multi_student_t_lpdf(y | nu, rep_array(mu, size(y)), Sigma);
}

real multi_student_t_lpdf(vector y, real nu, array[] vector mu, matrix Sigma) {
  return multi_student_t_lpdf(rep_array(y, size(mu)) | nu, mu, Sigma);
}

real multi_student_t_lpdf(vector y, real nu, vector mu, matrix Sigma) {
  return multi_student_t_lpdf(rep_array(y, 1) | nu, mu, Sigma);
}

real multi_student_t_cholesky_lpdf(array[] vector y, real nu, array[] vector mu, matrix L) {
  check_cholesky_factor_cov(L);
  return factored_student_t_lpdf(y | nu, mu, L);
}

real multi_student_t_cholesky_lpdf(array[] vector y, real nu, vector mu, matrix L) {
  return multi_student_t_cholesky_lpdf(y | nu, rep_array(mu, size(y)), L);
}

real multi_student_t_cholesky_lpdf(vector y, real nu, array[] vector mu, matrix L) {
  return multi_student_t_cholesky_lpdf(rep_array(y, size(mu)) | nu, mu, L);
}

real multi_student_t_cholesky_lpdf(vector y, real nu, vector mu, matrix L) {
  return multi_student_t_cholesky_lpdf(rep_array(y, 1) | nu, mu, L);
}

vector correlated_noise_rng(matrix L, int n) {
  check_shape(L, n, n);
  vector[n] noise;
  for (i in 1:n) noise[i] = draw_normal_rng();
  return L * noise;
}

vector multi_normal_cholesky_rng(vector mu, matrix L) {
  check_finite(mu);
  check_cholesky_factor_cov(L);
  return mu + correlated_noise_rng(L, size(mu));
}

vector multi_normal_rng(vector mu, matrix Sigma) {
  return multi_normal_cholesky_rng(mu, cholesky_decompose(Sigma));
}

array[] vector multi_normal_rng(array[] vector mu, matrix Sigma) {
  return multi_normal_cholesky_rng(mu, cholesky_decompose(Sigma));
}

vector multi_student_t_cholesky_rng(real nu, vector mu, matrix L) {
  check_positive_finite(nu);
  check_finite(mu);
  check_cholesky_factor_cov(L);
  real stretch = sqrt(0.5 * nu / draw_gamma_rng(0.5 * nu));
  return mu + stretch * correlated_noise_rng(L, size(mu));
}

vector multi_student_t_rng(real nu, vector mu, matrix Sigma) {
  return multi_student_t_cholesky_rng(nu, mu, cholesky_decompose(Sigma));
}

array[] vector multi_student_t_rng(real nu, array[] vector mu, matrix Sigma) {
  return multi_student_t_cholesky_rng(nu, mu, cholesky_decompose(Sigma));
}

real multi_gp_cholesky_lpdf(matrix y, matrix L, vector w) {
  check_size(w, rows(y));
  check_positive_finite(w);
  check_cholesky_factor_cov(L);
  real squares = 0;
  for (i in 1:rows(y)) squares += w[i] * dot_self(mdivide_left_tri_low(L, y[i]'));
  return -0.5 * squares + 0.5 * cols(y) * sum(log(w)) - rows(y) * sum_log_diagonal(L)
         - 0.5 * num_elements(y) * log(2 * pi());
}

real multi_gp_lpdf(matrix y, matrix Sigma, vector w) {
  return multi_gp_cholesky_lpdf(y | cholesky_decompose(Sigma), w);
}

void check_positive_semidefinite(matrix x) {
  check_symmetric(x);
  real jitter = tolerance() * max(1.0, max(diagonal(x)));
  if (!(sum(diagonal(unchecked_cholesky(value_of(add_diag(x, jitter))))) >= 0)) reject("is not positive semidefinite");
}

// The Kalman filter.
real gaussian_dlm_obs_lpdf(matrix y, matrix F, matrix G, matrix V, matrix W, vector m0, matrix C0) {
  int n = size(m0);
  int r = rows(y);
  check_shape(F, n, r);
  check_shape(G, n, n);
  check_shape(V, r, r);
  check_shape(W, n, n);
  check_shape(C0, n, n);
  check_positive_semidefinite(V);
  check_positive_semidefinite(W);
  check_positive_semidefinite(C0);
  vector[n] state = m0;
  matrix[n, n] covariance = C0;
  real total = 0;
  for (t in 1:cols(y)) {
    vector[n] forecast = G * state;
    matrix[n, n] spread = symmetric_part(quad_form(covariance, G')) + W;
    matrix[r, n] shared = F' * spread;
    matrix[r, r] L = unchecked_cholesky(shared * F + V);
    vector[r] surprise = mdivide_left_tri_low(L, col(y, t) - F' * forecast);
    matrix[r, n] gain = mdivide_left_tri_low(L, shared);
    state = forecast + gain' * surprise;
    covariance = spread - crossprod(gain);
    total -= 0.5 * dot_self(surprise) + sum_log_diagonal(L);
  }
  return total - 0.5 * num_elements(y) * log(2 * pi());
}

real gaussian_dlm_obs_lpdf(matrix y, matrix F, matrix G, vector V, matrix W, vector m0, matrix C0) {
  return gaussian_dlm_obs_lpdf(y | F, G, diag_matrix(V), W, m0, C0);
}
