// Roots of systems of equations. A root is found on values, and Newton's steps then give it its derivative.

// The ways in which a solver can pose the user's function as a function of x.
int algebraic_system() {
  return 0;
}

int ode_system() {
  return 1;
}

// x is where a step of backward Euler, of length h, arrives from y.
int dae_system() {
  return 2;
}

// Where `frozen`, the result has no derivative. Only the systems that need t, h and y read them.
vector equations(int system, int frozen, vector x, real t, real h, vector y) {
  if (frozen) {
    vector[size(x)] at = value_of(x);
    if (system == algebraic_system()) return callback_value(at);
    if (system == ode_system()) return callback_value(t, at);
    return callback_value(t, at, (at - value_of(y)) / h);
  }
  if (system == algebraic_system()) return callback(x);
  if (system == ode_system()) return callback(t, x);
  return callback(t, x, (x - y) / h);
}

// The least size that a variable is taken to have when it is moved to measure a slope.
real least_magnitude() {
  return 100 * sqrt(tolerance());
}

// The Jacobian matrix by forward differences, with no derivative. `f` has the equations' values at x.
matrix difference_slopes(int system, vector x, vector f, real t, real h, vector y) {
  matrix[size(x), size(x)] slopes;
  for (j in 1:size(x)) {
    vector[size(x)] moved = value_of(x);
    real from = moved[j];
    moved[j] = from + tolerance() * max(abs(from), least_magnitude());
    slopes[:, j] = (equations(system, 1, moved, t, h, y) - f) / (moved[j] - from);
  }
  return slopes;
}

// Powell (1970): Newton's step, bent towards steepest descent until it is no longer than the radius.
vector dogleg_step(matrix slopes, vector f, vector newton, real radius) {
  real newton_length = norm2(newton);
  if (is_finite(newton_length) && newton_length <= radius) return newton;
  vector[size(f)] descent = -(f' * slopes)';
  vector[size(f)] cauchy = descent * square(norm2(descent) / norm2(slopes * descent));
  real cauchy_length = norm2(cauchy);
  if (cauchy_length >= radius || !is_finite(newton_length)) return cauchy * min(1.0, radius / cauchy_length);
  vector[size(f)] leg = (newton - cauchy) / distance(newton, cauchy);
  real along = dot_product(cauchy, leg);
  return cauchy + leg * (sqrt(square(along) + square(radius) - square(cauchy_length)) - along);
}

// The length of a step relative to x, in units of the tolerance.
real relative_length(vector step, vector x, real magnitude) {
  return norm2(step ./ (abs(x) + magnitude)) / tolerance();
}

// Gives NaN where it finds no root. A point that it cannot improve on counts if its residual is within `allowed`.
vector find_root(int system, int frozen, vector guess, real t, real h, vector y, real allowed, int max_steps) {
  int n = size(guess);
  vector[n] x = value_of(guess);
  vector[n] f = equations(system, 1, x, t, h, y);
  vector[n] newton;
  tuple(matrix[n, n], array[n] int, int) factors;
  real radius = positive_infinity();
  int steps = 0;
  int improved = 1;
  while (improved) {
    matrix[n, n] slopes = difference_slopes(system, x, f, t, h, y);
    factors = lu_decompose(slopes);
    newton = -lu_solve(factors, f);
    improved = 0;
    int searching = steps < max_steps;
    while (searching) {
      vector[n] step = dogleg_step(slopes, f, newton, radius);
      real length = norm2(step);
      searching = is_finite(length) && relative_length(step, x, tolerance()) > 1;
      if (searching) {
        vector[n] trial = equations(system, 1, x + step, t, h, y);
        improved = norm2(trial) < norm2(f);
        searching = !improved;
        radius = length * (improved ? 4 : 0.25);
        if (improved) {
          x += step;
          f = trial;
        }
      }
    }
    steps += 1;
  }
  int found = norm2(f) <= allowed || relative_length(newton, x, least_magnitude()) <= 1;
  // The first step has the implicit function's derivative, but for the error in the slopes, which the second squares.
  vector[n] root = found ? x : rep_vector(not_a_number(), n);
  for (pass in 1:2) root -= lu_solve(factors, equations(system, frozen, root, t, h, y));
  return root;
}

// Every algebraic solver is this one, and runs to full precision whatever the tolerance of its steps.
vector solve_powell_tol(vector guess, real step_tolerance, real function_tolerance, int max_steps) {
  check_finite(guess);
  check_nonnegative(step_tolerance);
  check_nonnegative(function_tolerance);
  check_positive(max_steps);
  vector[size(guess)] root = find_root(algebraic_system(), 0, guess, 0, 0, guess, function_tolerance, max_steps);
  if (!is_finite(sum(root))) reject("found no isolated root in ", max_steps, " steps or fewer; try another guess");
  return root;
}

vector solve_powell(vector guess) {
  return solve_powell_tol(guess, 1e-10, 1e-6, 1000);
}

vector solve_newton_tol(vector guess, real step_tolerance, real function_tolerance, int max_steps) {
  return solve_powell_tol(guess, step_tolerance, function_tolerance, max_steps);
}

vector solve_newton(vector guess) {
  return solve_powell_tol(guess, 1e-3, 1e-6, 200);
}

vector algebra_solver(vector guess, real step_tolerance, real function_tolerance, real max_steps) {
  return solve_powell_tol(guess, step_tolerance, function_tolerance, truncated(max_steps));
}

vector algebra_solver(vector guess) {
  return solve_powell(guess);
}

vector algebra_solver_newton(vector guess, real step_tolerance, real function_tolerance, real max_steps) {
  return algebra_solver(guess, step_tolerance, function_tolerance, max_steps);
}

vector algebra_solver_newton(vector guess) {
  return solve_newton(guess);
}
