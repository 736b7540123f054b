// A logistic regression with an intercept, and more columns than a thread has registers for. They differ in scale.
transformed data {
  int N = 150;
  int K = 71;
  matrix[N, K] X;
  for (n in 1:N) {
    for (k in 1:K) {
      X[n, k] = normal_rng(0, 0.02 * (1 + k % 7));
    }
  }
  array[N] int y = bernoulli_logit_rng(X[:, 1]);
}
parameters {
  real alpha;
  vector[K] beta;
}
model {
  alpha ~ std_normal();
  beta ~ std_normal();
  y ~ bernoulli_logit(alpha + X * beta);
}
