// A tape and an array whose lengths no bound foretells.
parameters {
  vector[2] x;
}
model {
  real level = x[1];
  int turns = 0;
  while (turns < (x[2] > 0 ? 300 : 40)) {
    level = 0.5 * sin(level) + x[2];
    turns += 1;
  }
  vector[turns] waves;
  for (t in 1:turns) {
    waves[t] = level * cos(0.1 * t);
  }
  target += -0.01 * dot_product(waves, reverse(waves));
}
