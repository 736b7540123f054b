// Single steps of differential equations. Each gives the change in the state, and an estimate of that change's error.

// Dormand and Prince (1980), table 2. The last stage is at the result.
tuple(vector, vector) dormand_prince_step(int frozen, real t, vector y, real h) {
  int n = size(y);
  array[7] real nodes = {0, 0.2, 0.3, 0.8, 8.0 / 9, 1, 1};
  matrix[7, 6] weights = [
    [0, 0, 0, 0, 0, 0],
    [0.2, 0, 0, 0, 0, 0],
    [3.0 / 40, 9.0 / 40, 0, 0, 0, 0],
    [44.0 / 45, -56.0 / 15, 32.0 / 9, 0, 0, 0],
    [19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729, 0, 0],
    [9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656, 0],
    [35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84]
  ];
  row_vector[7] errors = [71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40];
  matrix[7, n] slopes;
  array[7] vector[n] changes;
  for (stage in 1:7) {
    for (i in 1:n) {
      real slope = 0;
      for (earlier in 1:(stage - 1)) slope += weights[stage, earlier] * slopes[earlier, i];
      changes[stage, i] = h * slope;
    }
    slopes[stage] = equations(ode_system(), frozen, y + changes[stage], t + nodes[stage] * h, h, y)';
  }
  return (changes[7], h * (errors * value_of(slopes))');
}

// The weight of the result of `pieces` Euler steps, in an extrapolation from those of 1 to `order` steps.
real extrapolation_weight(int pieces, int order) {
  real weight = 1;
  for (other in 1:order) {
    if (other != pieces) weight *= pieces / (pieces - other + 0.0);
  }
  return weight;
}

// Extrapolates the linearly implicit Euler method (Hairer and Wanner, 1996, section IV.9), which suits stiff equations.
// Its order does not depend on the Jacobian matrix being exact, so that matrix needs no derivative.
// No Euler step looks at the end of the interval, so the defect there joins the error: it shows a late jump.
tuple(vector, vector) linearly_implicit_step(int frozen, int order, real t, vector y, real h) {
  int n = size(y);
  matrix[n, n] slopes = difference_slopes(ode_system(), y, equations(ode_system(), 1, y, t, h, y), t, h, y);
  vector[n] change = zeros_vector(n);
  vector[n] error = zeros_vector(n);
  vector[n] last_slope = zeros_vector(n);
  tuple(matrix[n, n], array[n] int, int) factors;
  for (pieces in 1:order) {
    real part = h / pieces;
    real weight = extrapolation_weight(pieces, order);
    factors = lu_decompose(add_diag(-part * slopes, 1));
    vector[n] moved = zeros_vector(n);
    for (piece in 1:pieces) {
      vector[n] slope = lu_solve(factors, equations(ode_system(), frozen, y + moved, t + (piece - 1) * part, h, y));
      moved += part * slope;
      if (piece == pieces) last_slope += weight * value_of(slope);
    }
    change += weight * moved;
    error += weight / pieces * value_of(moved);
  }
  vector[n] defect = equations(ode_system(), 1, y + change, t + h, h, y) - last_slope;
  return (change, error + h / order * lu_solve(factors, defect));
}

// The same for implicit equations, by backward Euler. `slope` is a guess at the derivative.
tuple(vector, vector) fully_implicit_step(int frozen, int order, real t, vector y, vector slope, real h) {
  int n = size(y);
  vector[n] change = zeros_vector(n);
  vector[n] error = zeros_vector(n);
  vector[n] last_slope = zeros_vector(n);
  for (pieces in 1:order) {
    real part = h / pieces;
    real weight = extrapolation_weight(pieces, order);
    vector[n] at = y;
    for (piece in 1:pieces) {
      vector[n] next = find_root(dae_system(), frozen, at + part * slope, t + (piece - 1) * part, part, at, 0, 12);
      if (piece == pieces) last_slope += weight / part * value_of(next - at);
      at = next;
    }
    change += weight * (at - y);
    error += weight / pieces * value_of(at - y);
  }
  vector[n] end = value_of(y + change);
  vector[n] defect = find_root(dae_system(), 1, end, t + h, h / order, end - h / order * last_slope, 0, 12) - end;
  return (change, error + defect);
}
