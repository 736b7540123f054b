// Hidden Markov models. Column t of log_omega has the log density of observation t in each state.

// Row t of the matrix has the chance of each state given observations 1 to t. The number is the log likelihood.
// Each step weighs the states as logarithms, so that an outlier, or an impossible state, does no harm.
tuple(matrix, real) hmm_filter(matrix log_omega, matrix Gamma, vector rho) {
  int states = rows(log_omega);
  int steps = cols(log_omega);
  check_shape(Gamma, states, states);
  check_size(rho, states);
  check_stochastic_row(Gamma);
  check_simplex(rho);
  matrix[steps + 1, states] forecasts;
  matrix[steps, states] filtered;
  real total = 0;
  forecasts[1] = rho';
  for (t in 1:steps) {
    row_vector[states] joint = log(forecasts[t]) + col(log_omega, t)';
    real greatest = max(value_of(joint));
    row_vector[states] weights = exp(joint - finite_or_zero(greatest));
    real weight = max(0.5, sum(weights));
    total += greatest + log(weight);
    filtered[t] = weights / weight;
    forecasts[t + 1] = filtered[t] * Gamma;
  }
  return (filtered, total);
}

real hmm_marginal(matrix log_omega, matrix Gamma, vector rho) {
  return hmm_filter(log_omega, Gamma, rho).2;
}

matrix hmm_filtered_chances(matrix log_omega, matrix Gamma, vector rho) {
  tuple(matrix[cols(log_omega), rows(log_omega)], real) filter = hmm_filter(log_omega, Gamma, rho);
  if (!is_finite(filter.2)) reject("the observations have log likelihood ", filter.2, ", so no state is possible");
  return filter.1;
}

// Smooths backwards, by the chance of each state given the next.
matrix hmm_hidden_state_prob(matrix log_omega, matrix Gamma, vector rho) {
  int states = rows(log_omega);
  int steps = cols(log_omega);
  matrix[steps, states] chances = hmm_filtered_chances(log_omega, Gamma, rho);
  for (back in 1:(steps - 1)) {
    int t = steps - back;
    vector[states] smoothed = zeros_vector(states);
    for (next in 1:states) {
      vector[states] paths = chances[t]' .* col(Gamma, next);
      if (chances[t + 1, next] > 0) smoothed += paths / sum(paths) * chances[t + 1, next];
    }
    chances[t] = smoothed';
  }
  return chances';
}

array[] int hmm_latent_rng(matrix log_omega, matrix Gamma, vector rho) {
  int states = rows(log_omega);
  int steps = cols(log_omega);
  matrix[steps, states] filtered = hmm_filtered_chances(log_omega, Gamma, rho);
  array[steps] int path;
  vector[states] onwards = ones_vector(states);
  for (back in 1:steps) {
    int t = steps + 1 - back;
    vector[states] weights = filtered[t]' .* onwards;
    path[t] = categorical_rng(weights / sum(weights));
    onwards = col(Gamma, path[t]);
  }
  return path;
}
