// Chains disagree at branches, in the turns of a loop, and in an index.
transformed data {
  vector[400] y;
  for (n in 1:400) {
    y[n] = normal_rng(0, 1);
  }
}
parameters {
  vector[4] x;
}
model {
  real power = 1;
  if (x[1] > 0) {
    y ~ student_t(5, x[2], 4);
    for (k in 1:5) {
      power *= x[3];
      y ~ logistic(power, 10);
    }
  } else if (x[2] > 0) {
    target += -0.02 * sum(cos(y * x[3]));
  }
  real shrinking = 3 + 2 * x[4];
  int turns = 0;
  while (shrinking > 1) {
    shrinking = 0.8 * shrinking + 0.01 * sin(x[1]);
    turns += 1;
  }
  target += shrinking + x[turns % 4 + 1] * power;
}
