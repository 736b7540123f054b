// A logistic regression with a scale on its coefficients.
transformed data {
  matrix[200, 10] X;
  for (n in 1:200) for (k in 1:10) X[n, k] = normal_rng(0, 1);
  array[200] int y = bernoulli_logit_rng(X[:, 1]);
}
parameters { vector[10] beta; real<lower=0> tau; }
model { tau ~ lognormal(0, 1); beta ~ normal(0, tau); y ~ bernoulli_logit(X * beta); }
