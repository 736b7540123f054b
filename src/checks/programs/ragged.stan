// Segments of run-time length, each with a recurrence of its own, and a Cholesky factor that is built in place.
transformed data {
  int J = 24;
  array[J] int lengths;
  for (j in 1:J) {
    lengths[j] = j == 3 ? 0 : discrete_range_rng(1, 30);
  }
  lengths[5] = 280;
  vector[sum(lengths)] y;
  for (n in 1:size(y)) {
    y[n] = normal_rng(0, 1);
  }
  array[J] int starts;
  starts[1] = 1;
  for (j in 2:J) {
    starts[j] = starts[j - 1] + lengths[j - 1];
  }
}
parameters {
  vector[J] mu;
  real<lower=0> rho;
}
model {
  for (j in 1:J) {
    vector[lengths[j]] path = cumulative_sum(tanh(segment(y, starts[j], lengths[j]) * mu[j]));
    target += -0.001 * dot_product(path, reverse(path));
  }
  mu ~ multi_normal(rep_vector(0, J), add_diag(gp_exp_quad_cov(linspaced_array(J, 0, 9), 1.0, rho), 1.0));
}
