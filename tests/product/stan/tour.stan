// A valid program that uses every part of the grammar.
functions {
  real twice(real x);
  real twice(real x) { return 2 * x; }
  int twice(int n) { return 2 * n; }
  tuple(real, array[] int) pair(data array[,] real table, tuple(int, vector) both) {
    return (table[1, 1] + both.2[1], {both.1, -1});
  }
  int gcd(int a, int b) { return b == 0 ? a : gcd(b, a % b); }
  void shrink_lp(vector x) { x ~ std_normal(); target += -0.5 * target(); }
  real positive_jacobian(real x) { jacobian += x; return exp(x); }
  real noise_rng(real scale) { while (1) { real x = normal_rng(0, scale); if (x > 0) return x; } }
  real wedge_lpdf(real y, real top) { return uniform_lupdf(y | 0, top) + log(y); }
  real wedge_lcdf(real y, real top) { return 2 * log(y / top); }
  real wedge_lccdf(real y, real top) { return log1m(square(y / top)); }
  real part_lpmf(array[] int slice, int first, int last, vector rate) { return poisson_lupmf(slice | rate[first:last]); }
  vector decay(real t, vector y, real rate) { return -rate * y; }
}
data {
  int<lower=1> N, K;
  array[N] int<lower=0, upper=1_000> counts;
  matrix<upper=1.5e+2>[N, K] X;
  array[2] tuple(real<lower=0>, array[2] simplex[K]) nested;
}
transformed data {
  row_vector[2] r = [1., .5];
  matrix[2, 2] M = [r, [3, 4]];
  array[3] int picks = {3, 1, 2};
  real a; int b;
  (a, b) = (1.5, 7 %/% 2);
  M[1] .*= r; M[:, 2] ./= r'; M[2, 1] -= 2 ^ -1; M *= M \ M / M;
  for (x in M) { if (x < 0 || !(x <= 9) && b != 0) continue; else if (x >= 5) break; else print("x = ", x); }
  /* A comment
     of two lines. */
  if (N > 10000) fatal_error("too many rows: ", N);
}
parameters {
  real<offset=a, multiplier=2> level;
  real<lower=0, upper=a + 1> rate;
  real free;
  vector[K] beta;
  ordered[3] cuts; positive_ordered[2] gaps; unit_vector[2] direction;
  sum_to_zero_vector[3] effects; sum_to_zero_matrix[2, 3] table;
  cholesky_factor_corr[2] L; cholesky_factor_cov[3, 2] F; corr_matrix[2] R; cov_matrix[2] S;
  row_stochastic_matrix[2, 2] P; column_stochastic_matrix[2, 2] Q;
}
transformed parameters {
  real<lower=0> scale = positive_jacobian(free);
  vector[N] mean = exp(level + X * beta) .^ 2;
}
model {
  array[2] vector[2] path = ode_rk45(decay, r', 0, {1, 2}, rate);
  profile("priors") { shrink_lp(beta); rate ~ wedge(a + 1) T[0.1, ]; {level, free} ~ normal(0, +scale) T[ , 9]; }
  target += reduce_sum(part_lupmf, counts, 1, mean) + sum(cuts[picks][2:]) * path[1][:1][1];
  for (n in 1:N) if (is_nan(mean[n])) reject("row ", n);;
}
generated quantities {
  real draw = noise_rng(twice(scale));
  int common = gcd(twice(N), pair({{1.0}}, (1, beta)).2[1]);
}
