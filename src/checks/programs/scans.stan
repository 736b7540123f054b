// Recurrences that are linear, or whose adjoints are: in an array, in a number, down a column, and inside a branch.
transformed data {
  int T = 203;
  vector[T] y;
  for (t in 1:T) {
    y[t] = normal_rng(0, 1);
  }
}
parameters {
  vector[4] x;
}
model {
  vector[T] level;
  level[1] = x[1];
  for (t in 2:T) {
    level[t] = 0.8 * x[2] * level[t - 1] + x[3] * y[t - 1];
  }
  reverse(y) ~ logistic(level, 5);

  real mean_so_far = x[4];
  for (t in 1:T) {
    y[t] ~ logistic(mean_so_far, 5);
    mean_so_far += (x[1] * y[t] - mean_so_far) / (3 + x[2]);
  }
  target += sin(mean_so_far);

  matrix[T, 2] bent;
  bent[1, 2] = 1;
  for (t in 2:T) {
    bent[t, 2] = sqrt(1 + 0.5 * square(bent[t - 1, 2]) + square(x[3] * y[t]));
    y[t] ~ normal(x[4], 3 * bent[t, 2]);
  }

  if (x[1] > 0) {
    target += 0.1 * sum(reverse(y) .* sin(0.05 * cumulative_sum(sin(x[2] * y))));
  }
}
