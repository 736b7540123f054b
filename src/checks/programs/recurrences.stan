// Long recurrences: of two lags, conditional at their start, backwards, and over the columns of a matrix.
transformed data {
  int T = 301;
  vector[T] y;
  for (t in 1:T) {
    y[t] = normal_rng(0, 1);
  }
}
parameters {
  vector[3] x;
}
model {
  vector[T] error;
  for (t in 1:T) {
    error[t] = y[t] - x[1];
    if (t > 2) {
      error[t] -= 0.4 * x[2] * error[t - 1] + 0.3 * x[3] * error[t - 2];
    }
  }
  error ~ normal(0, 3);
  matrix[T, 2] forward;
  forward[1] = [0, negative_infinity()];
  for (t in 2:T) {
    forward[t, 1] = log_sum_exp(forward[t - 1, 1] - 0.3, forward[t - 1, 2] - 1) - 0.02 * square(y[t] - x[1]);
    forward[t, 2] = log_sum_exp(forward[t - 1, 1] - 1.3, forward[t - 1, 2] - 0.5) - 0.02 * square(y[t] - x[2]);
  }
  target += log_sum_exp(forward[T]);
}
