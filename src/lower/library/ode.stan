// Differential equations. Step lengths are chosen on values, and derivatives pass through the accepted steps.

// The methods.
int explicit_method() {
  return 0;
}

int stiff_method() {
  return 1;
}

int implicit_method() {
  return 2;
}

// The power of the step length in the error estimate. Extrapolation goes further for a tighter tolerance.
int method_order(int method, real relative_tolerance) {
  return method == explicit_method() ? 5 : max(3, min(7, truncated(2.5 - 0.5 * log10(relative_tolerance))));
}

tuple(vector, vector) method_step(int method, int frozen, int order, real t, vector y, vector slope, real h) {
  if (method == explicit_method()) return dormand_prince_step(frozen, t, y, h);
  if (method == stiff_method()) return linearly_implicit_step(frozen, order, t, y, h);
  return fully_implicit_step(frozen, order, t, y, slope, h);
}

void check_times(array[] real times, real initial_time) {
  check_not_empty(to_vector(times));
  check_finite(times);
  if (!(times[1] > initial_time)) reject("starts at ", times[1], ", but must start after ", initial_time);
  for (i in 2:size(times)) {
    if (times[i] < times[i - 1]) reject("is not sorted: element ", i, " is ", times[i], ", after ", times[i - 1]);
  }
}

// A small move of the state, in a direction that no symmetry of the equations is likely to hide.
vector nudge(vector magnitudes) {
  return sqrt(tolerance()) * magnitudes .* (0.75 + 0.25 * sin(linspaced_vector(size(magnitudes), 1, 1000)));
}

// Steps from each time to the next, with no derivative through the times.
//
// The state's own error says nothing of its derivatives' (at a steady state it is zero), so a second solution runs
// a small `gap` away, and the difference of the two errors is controlled as well. That solution goes first, on values,
// so that a step which overflows never reaches the derivative. If it meets a NaN, the gap is closed for good.
array[] vector advance(int method, vector y0, vector slope0, real initial_time, array[] real times,
                       real relative_tolerance, vector absolute_tolerance, int max_steps) {
  int n = size(y0);
  int order = method_order(method, relative_tolerance);
  real relative = max(relative_tolerance, 1000 * square(tolerance()));
  vector[n] floors;
  for (i in 1:n) floors[i] = min(1.0, absolute_tolerance[i] / relative);
  vector[n] y = y0;
  vector[n] slope = value_of(slope0);
  int shadowed = has_derivative();
  // Every step is taped, and Stan's default limits would let one wild proposal exhaust the memory.
  int most_steps = has_derivative() ? min(max_steps, method == explicit_method() ? 100000 : 5000) : max_steps;
  vector[n] gap = shadowed * nudge(abs(value_of(y0)) + floors);
  real start = value_of(initial_time);
  real h = 0.01 / max(1 / (value_of(times[size(times)]) - start), max(abs(slope) ./ (abs(value_of(y0)) + floors)));
  array[size(times)] vector[n] states;
  for (k in 1:size(times)) {
    real span = value_of(times[k]) - start;
    real elapsed = 0;
    int steps = 0;
    while (elapsed < span) {
      real t = start + elapsed;
      if (steps >= most_steps) reject("did not reach time ", times[k], " in ", most_steps, " steps");
      if (!(elapsed + h > elapsed && h > 1e-30 * span)) reject("cannot pass time ", t, ": the steps shrink to nothing");
      int arrives = 1.01 * h >= span - elapsed;
      real length = arrives ? span - elapsed : h;
      tuple(vector[n], vector[n]) shadow = method_step(method, 1, order, t, value_of(y) + gap, slope, length);
      vector[n] sizes = 0.5 * (abs(value_of(y)) + abs(value_of(y) + shadow.1));
      // Stan also holds the derivatives to the absolute tolerance, which makes small states more accurate than asked.
      vector[n] allowed = 0.01 * absolute_tolerance + relative * sizes;
      real error = norm2(shadow.2 ./ allowed);
      if (error <= 1) {
        tuple(vector[n], vector[n]) step = shadow;
        if (has_derivative()) step = method_step(method, 0, order, t, y, slope, length);
        vector[n] allowed_gap = sqrt(tolerance()) * (allowed + tolerance() * (sizes + floors));
        error = max(norm2((shadow.2 - step.2) ./ allowed_gap), norm2(step.2 ./ allowed));
        if (error <= 1) {
          vector[n] widest = nudge(sizes + floors);
          gap += shadow.1 - value_of(step.1);
          real excess = max(1.0, max(abs(gap) ./ widest));
          gap = shadowed * (gap / excess + tolerance() * widest);
          y += step.1;
          slope = value_of(step.1) / length;
          elapsed = arrives ? span : elapsed + length;
          steps += 1;
        }
      }
      if (is_nan(error)) {
        shadowed = 0;
        gap = zeros_vector(n);
      }
      real proposed = length * max(min(5.0, 0.9 * pow(error, -1.0 / order)), 0.2);
      h = arrives && error <= 1 ? max(h, proposed) : proposed;
    }
    start = value_of(times[k]);
    states[k] = y;
  }
  return states;
}

void require_solvable(vector initial_state, real initial_time, array[] real times, real relative_tolerance,
                      vector absolute_tolerance, int max_steps) {
  check_not_empty(initial_state);
  check_finite(initial_state);
  check_finite(initial_time);
  check_times(times, initial_time);
  check_positive_finite(relative_tolerance);
  check_positive_finite(absolute_tolerance);
  check_positive(max_steps);
}

// A change in a time moves the state along its slope.
array[] vector solve_ode(int method, vector y0, real t0, array[] real times, real relative, vector absolute,
                         int max_steps) {
  require_solvable(y0, t0, times, relative, absolute, max_steps);
  int n = size(y0);
  vector[n] slope = equations(ode_system(), 1, y0, value_of(t0), 0, y0);
  array[size(times)] vector[n] states
    = advance(method, y0 - scaled(change_of(t0), slope), slope, t0, times, relative, absolute, max_steps);
  array[size(times)] vector[n] timed;
  for (k in 1:size(times)) {
    vector[n] slope_then = equations(ode_system(), 1, states[k], value_of(times[k]), 0, y0);
    timed[k] = states[k] + scaled(change_of(times[k]), slope_then);
  }
  return timed;
}

array[] vector dae_tol(vector y0, vector slope0, real t0, array[] real times, real relative, real absolute,
                       int max_steps) {
  check_size(slope0, size(y0));
  check_finite(slope0);
  require_solvable(y0, t0, times, relative, rep_vector(absolute, size(y0)), max_steps);
  return advance(implicit_method(), y0, slope0, t0, times, relative, rep_vector(absolute, size(y0)), max_steps);
}

array[] vector dae(vector y0, vector slope0, real t0, array[] real times) {
  return dae_tol(y0, slope0, t0, times, 1e-10, 1e-10, 100000000);
}

// Stan's three solvers for equations that are not stiff are one here, each with its own default tolerances.
array[] vector ode_rk45_tol(vector y0, real t0, array[] real times, real relative, real absolute, int max_steps) {
  return solve_ode(explicit_method(), y0, t0, times, relative, rep_vector(absolute, size(y0)), max_steps);
}

array[] vector ode_rk45(vector y0, real t0, array[] real times) {
  return ode_rk45_tol(y0, t0, times, 1e-6, 1e-6, 1000000);
}

array[] vector ode_ckrk_tol(vector y0, real t0, array[] real times, real relative, real absolute, int max_steps) {
  return ode_rk45_tol(y0, t0, times, relative, absolute, max_steps);
}

array[] vector ode_ckrk(vector y0, real t0, array[] real times) {
  return ode_ckrk_tol(y0, t0, times, 1e-6, 1e-6, 1000000);
}

array[] vector ode_adams_tol(vector y0, real t0, array[] real times, real relative, real absolute, int max_steps) {
  return ode_rk45_tol(y0, t0, times, relative, absolute, max_steps);
}

array[] vector ode_adams(vector y0, real t0, array[] real times) {
  return ode_adams_tol(y0, t0, times, 1e-10, 1e-10, 100000000);
}

array[] vector ode_bdf_tol(vector y0, real t0, array[] real times, real relative, real absolute, int max_steps) {
  return solve_ode(stiff_method(), y0, t0, times, relative, rep_vector(absolute, size(y0)), max_steps);
}

array[] vector ode_bdf(vector y0, real t0, array[] real times) {
  return ode_bdf_tol(y0, t0, times, 1e-10, 1e-10, 100000000);
}

// Derivatives come from the forward steps, so the settings of Stan's backward solver have nothing to control.
array[] vector ode_adjoint_tol_ctl(vector y0, real t0, array[] real times, real relative, vector absolute,
                                   real relative_backward, vector absolute_backward, real relative_quadrature,
                                   real absolute_quadrature, int max_steps, int steps_between_checkpoints,
                                   int interpolation, int solver_forward, int solver_backward) {
  check_size(absolute, size(y0));
  check_bounded(solver_forward, 1, 2);
  if (solver_forward == 1) return solve_ode(explicit_method(), y0, t0, times, relative, absolute, max_steps);
  return solve_ode(stiff_method(), y0, t0, times, relative, absolute, max_steps);
}

array[] vector integrate_ode_rk45(vector y0, real t0, array[] real times, real relative, real absolute,
                                  real max_steps) {
  return ode_rk45_tol(y0, t0, times, relative, absolute, truncated(max_steps));
}

array[] vector integrate_ode_rk45(vector y0, real t0, array[] real times) {
  return ode_rk45(y0, t0, times);
}

array[] vector integrate_ode_adams(vector y0, real t0, array[] real times, real relative, real absolute,
                                   real max_steps) {
  return ode_adams_tol(y0, t0, times, relative, absolute, truncated(max_steps));
}

array[] vector integrate_ode_adams(vector y0, real t0, array[] real times) {
  return ode_adams(y0, t0, times);
}

array[] vector integrate_ode_bdf(vector y0, real t0, array[] real times, real relative, real absolute,
                                 real max_steps) {
  return ode_bdf_tol(y0, t0, times, relative, absolute, truncated(max_steps));
}

array[] vector integrate_ode_bdf(vector y0, real t0, array[] real times) {
  return ode_bdf(y0, t0, times);
}

array[] vector integrate_ode(vector y0, real t0, array[] real times) {
  return ode_rk45(y0, t0, times);
}
