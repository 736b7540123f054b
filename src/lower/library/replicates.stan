// Draws of one observation from the densities that have no _rng function with the same arguments.
// Each takes what its density takes, the observation included.

real normal_id_glm_replicate_rng(real y, row_vector x, real alpha, vector beta, real sigma) {
  return normal_rng(alpha + x * beta, sigma);
}

int binomial_logit_replicate_rng(int n, int N, real alpha) {
  return binomial_rng(N, inv_logit(alpha));
}

int binomial_logit_glm_replicate_rng(int n, int N, row_vector x, real alpha, vector beta) {
  return binomial_rng(N, inv_logit(alpha + x * beta));
}

int poisson_log_glm_replicate_rng(int y, row_vector x, real alpha, vector beta) {
  return poisson_log_rng(alpha + x * beta);
}

int neg_binomial_2_log_glm_replicate_rng(int y, row_vector x, real alpha, vector beta, real phi) {
  return neg_binomial_2_log_rng(alpha + x * beta, phi);
}

int categorical_logit_glm_replicate_rng(int y, row_vector x, vector alpha, matrix beta) {
  return categorical_logit_rng(alpha + (x * beta)');
}

int ordered_logistic_glm_replicate_rng(int y, row_vector x, vector beta, vector c) {
  return ordered_logistic_rng(x * beta, c);
}

array[] int multinomial_replicate_rng(array[] int y, vector theta) {
  return multinomial_rng(theta, sum(y));
}

array[] int multinomial_logit_replicate_rng(array[] int y, vector gamma) {
  return multinomial_logit_rng(gamma, sum(y));
}

array[] int dirichlet_multinomial_replicate_rng(array[] int y, vector alpha) {
  return dirichlet_multinomial_rng(alpha, sum(y));
}

vector multi_normal_prec_replicate_rng(vector y, vector mu, matrix Omega) {
  return multi_normal_rng(mu, inverse_spd(Omega));
}

matrix lkj_corr_replicate_rng(matrix y, real eta) {
  return lkj_corr_rng(rows(y), eta);
}

matrix lkj_corr_cholesky_replicate_rng(matrix y, real eta) {
  return lkj_corr_cholesky_rng(rows(y), eta);
}
