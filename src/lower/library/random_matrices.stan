// Distributions of correlation and covariance matrices, and of their Cholesky factors.

// Lewandowski, Kurowicka and Joe (2009), equation 16.
real lkj_log_constant(int n, real eta) {
  check_positive(eta);
  real total = 0;
  for (k in 1:(n - 1)) total += lgamma(0.5 * k) - lbeta(eta + 0.5 * (n - 1 - k), 0.5 * k) - 0.5 * k * log(pi());
  return total;
}

real lkj_corr_lpdf(matrix y, real eta) {
  check_unit_diagonal(y);
  return (eta - 1) * log_determinant_spd(y) + lkj_log_constant(rows(y), eta);
}

real lkj_corr_cholesky_lpdf(matrix L, real eta) {
  check_square(L);
  check_cholesky_factor_cov(L);
  real total = 0;
  for (i in 2:rows(L)) total += (rows(L) - i + 2 * eta - 2) * log(L[i, i]);
  return total + lkj_log_constant(rows(L), eta);
}

real lkj_cov_lpdf(matrix y, vector mu, vector sigma, real eta) {
  check_square(y);
  vector[rows(y)] scales = sqrt(diagonal(y));
  return lognormal_lpdf(scales | mu, sigma) + lkj_corr_lpdf(quad_form_diag(y, 1 ./ scales) | eta);
}

// Bartlett's decomposition: the Cholesky factor of a Wishart draw whose scale is the identity.
matrix bartlett_rng(int n, real nu) {
  check_greater(nu, n - 1);
  matrix[n, n] factor = rep_matrix(0, n, n);
  for (i in 1:n) {
    for (j in 1:(i - 1)) factor[i, j] = draw_normal_rng();
    factor[i, i] = sqrt(2 * draw_gamma_rng(0.5 * (nu - i + 1)));
  }
  return factor;
}

// The correlations of such a draw are LKJ.
matrix lkj_corr_cholesky_rng(int n, real eta) {
  check_positive_finite(eta);
  matrix[n, n] factor = bartlett_rng(n, n - 1 + 2 * eta);
  for (i in 1:n) factor[i] = factor[i] / norm2(factor[i]);
  return factor;
}

matrix lkj_corr_rng(int n, real eta) {
  return multiply_lower_tri_self_transpose(lkj_corr_cholesky_rng(n, eta));
}

// The terms that the Wishart and its inverse share. The trace is of inverse(A A') B B'.
real wishart_core(real nu, matrix A, matrix B) {
  int n = rows(A);
  check_greater(nu, n - 1);
  check_shape(B, n, n);
  return nu * (sum_log_diagonal(B) - sum_log_diagonal(A)) - 0.5 * sum(square(mdivide_left_tri_low(A, B)))
         - 0.5 * nu * n * log(2) - lmgamma(n, 0.5 * nu);
}

// The measure that is invariant under a change of basis, as a density of the Cholesky factor.
real invariant_log_measure(matrix L) {
  real total = 0;
  for (i in 1:rows(L)) total -= i * log(L[i, i]);
  return total + rows(L) * log(2);
}

real wishart_lpdf(matrix W, real nu, matrix Sigma) {
  matrix[rows(W), rows(W)] L = cholesky_decompose(W);
  return wishart_core(nu, cholesky_decompose(Sigma), L) - (rows(L) + 1) * sum_log_diagonal(L);
}

real inv_wishart_lpdf(matrix W, real nu, matrix Sigma) {
  matrix[rows(W), rows(W)] L = cholesky_decompose(W);
  return wishart_core(nu, L, cholesky_decompose(Sigma)) - (rows(L) + 1) * sum_log_diagonal(L);
}

real wishart_cholesky_lpdf(matrix L_W, real nu, matrix L_S) {
  check_cholesky_factor_cov(L_W);
  check_cholesky_factor_cov(L_S);
  return wishart_core(nu, L_S, L_W) + invariant_log_measure(L_W);
}

real inv_wishart_cholesky_lpdf(matrix L_W, real nu, matrix L_S) {
  check_cholesky_factor_cov(L_W);
  check_cholesky_factor_cov(L_S);
  return wishart_core(nu, L_W, L_S) + invariant_log_measure(L_W);
}

matrix wishart_cholesky_rng(real nu, matrix L_S) {
  check_square(L_S);
  check_cholesky_factor_cov(L_S);
  return L_S * bartlett_rng(rows(L_S), nu);
}

matrix wishart_rng(real nu, matrix Sigma) {
  return multiply_lower_tri_self_transpose(wishart_cholesky_rng(nu, cholesky_decompose(Sigma)));
}

// Flipping Bartlett's factor about its other diagonal gives a lower triangular B with B' B Wishart.
matrix inv_wishart_cholesky_rng(real nu, matrix L_S) {
  check_cholesky_factor_cov(L_S);
  int n = rows(L_S);
  array[n] int backwards = reverse(linspaced_int_array(n, 1, n));
  matrix[n, n] factor = bartlett_rng(n, nu);
  return mdivide_right_tri_low(L_S, factor[backwards, backwards]');
}

matrix inv_wishart_rng(real nu, matrix Sigma) {
  return multiply_lower_tri_self_transpose(inv_wishart_cholesky_rng(nu, cholesky_decompose(Sigma)));
}
