// Generalized linear models. Each is defined for one row of predictors; a matrix is taken row by row.

real normal_id_glm_lpdf(real y, row_vector x, real alpha, vector beta, real sigma) {
  return normal_lpdf(y | alpha + x * beta, sigma);
}

real bernoulli_logit_glm_lpmf(int y, row_vector x, real alpha, vector beta) {
  return bernoulli_logit_lpmf(y | alpha + x * beta);
}

int bernoulli_logit_glm_rng(row_vector x, real alpha, vector beta) {
  return bernoulli_logit_rng(alpha + x * beta);
}

real binomial_logit_glm_lpmf(int n, int N, row_vector x, real alpha, vector beta) {
  return binomial_logit_lpmf(n | N, alpha + x * beta);
}

real poisson_log_glm_lpmf(int y, row_vector x, real alpha, vector beta) {
  return poisson_log_lpmf(y | alpha + x * beta);
}

real neg_binomial_2_log_glm_lpmf(int y, row_vector x, real alpha, vector beta, real phi) {
  return neg_binomial_2_log_lpmf(y | alpha + x * beta, phi);
}

real categorical_logit_glm_lpmf(int y, row_vector x, vector alpha, matrix beta) {
  return categorical_logit_lpmf(y | alpha + (x * beta)');
}

real ordered_logistic_glm_lpmf(int y, row_vector x, vector beta, vector c) {
  return ordered_logistic_lpmf(y | x * beta, c);
}
