// Crossed factors too large for registers, a matrix that is added to a row at a time, and a counter of ints.
transformed data {
  int N = 2000;
  int J = 140;
  array[N] int first;
  array[N] int second;
  array[N] int third;
  vector[N] y;
  for (n in 1:N) {
    first[n] = discrete_range_rng(1, J);
    second[n] = discrete_range_rng(1, J);
    third[n] = discrete_range_rng(1, 12);
    y[n] = normal_rng(0, 1);
  }
}
parameters {
  vector[J] a;
  vector[J] b;
  matrix[5, 12] c;
}
model {
  y ~ normal(a[first] .* b[second], 3);
  real carried = 0;
  for (k in 1:5) {
    for (n in 1:300) {
      target += -0.01 * square(y[n] - c[k, third[n]] - carried);
    }
    carried = 0.5 * carried + c[k, 1];
  }
  int above = 0;
  for (n in 1:N) {
    above += y[n] + 100 > a[first[n]];
  }
  target += -square(b[1]) * above / N;
}
