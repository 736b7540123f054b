// Functions that reduce a container to one number, and the cumulative and normalising forms of them.

real max(vector x) {
  real greatest = negative_infinity();
  for (i in 1:size(x)) greatest = max(greatest, x[i]);
  return greatest;
}

real min(vector x) {
  real least = positive_infinity();
  for (i in 1:size(x)) least = min(least, x[i]);
  return least;
}

int max(array[] int x) {
  check_not_empty(to_vector(x));
  int greatest = -2147483647 - 1;
  for (i in 1:size(x)) greatest = max(greatest, x[i]);
  return greatest;
}

int min(array[] int x) {
  check_not_empty(to_vector(x));
  int least = 2147483647;
  for (i in 1:size(x)) least = min(least, x[i]);
  return least;
}

real prod(vector x) {
  real product = 1;
  for (i in 1:size(x)) product *= x[i];
  return product;
}

int prod(array[] int x) {
  int product = 1;
  for (i in 1:size(x)) product *= x[i];
  return product;
}

real mean(vector x) {
  check_not_empty(x);
  return sum(x) / size(x);
}

// The deviations sum to zero, so the mean needs no derivative.
real variance(vector x) {
  real centre = mean(value_of(x));
  return dot_self(x - centre) / max(size(x) - 1, 1);
}

real sd(vector x) {
  return sqrt(variance(x));
}

real norm1(vector x) {
  return sum(abs(x));
}

real norm2(vector x) {
  return sqrt(dot_self(x));
}

real squared_distance(real x, real y) {
  return square(x - y);
}

real squared_distance(vector x, vector y) {
  check_size(y, size(x));
  return dot_self(x - y);
}

real distance(vector x, vector y) {
  return sqrt(squared_distance(x, y));
}

real finite_or_zero(real x) {
  return is_finite(x) ? x : 0;
}

// The sum is at least one unless every element is minus infinity, and then the floor keeps the derivative at zero.
real log_sum_exp(vector x) {
  real greatest = max(value_of(x));
  real shift = finite_or_zero(greatest);
  return greatest + log(max(0.5, sum(exp(x - shift))));
}

real max(matrix x) {
  return max(to_vector(x'));
}

real min(matrix x) {
  return min(to_vector(x'));
}

real prod(matrix x) {
  return prod(to_vector(x'));
}

real mean(matrix x) {
  return mean(to_vector(x'));
}

real variance(matrix x) {
  return variance(to_vector(x'));
}

real sd(matrix x) {
  return sd(to_vector(x'));
}

real log_sum_exp(matrix x) {
  return log_sum_exp(to_vector(x'));
}

vector softmax(vector x) {
  real greatest = max(value_of(x));
  vector[size(x)] weights = exp(x - greatest);
  return weights / sum(weights);
}

vector log_softmax(vector x) {
  check_not_empty(x);
  real greatest = max(value_of(x));
  real log_total = log(sum(exp(x - greatest)));
  return (x - greatest) - log_total;
}

real log_mix(vector theta, vector log_densities) {
  return log_mix(theta, rep_array(log_densities, 1));
}

real log_mix(vector theta, array[] vector log_densities) {
  check_probability(theta);
  vector[size(theta)] log_theta = log(theta);
  real total = 0;
  for (n in 1:size(log_densities)) {
    check_size(theta, size(log_densities[n]));
    total += log_sum_exp(log_theta + log_densities[n]);
  }
  return total;
}

vector cumulative_sum(vector x) {
  vector[size(x)] totals;
  if (size(x) > 0) totals[1] = x[1];
  for (i in 2:size(x)) totals[i] = totals[i - 1] + x[i];
  return totals;
}

array[] int cumulative_sum(array[] int x) {
  array[size(x)] int totals = x;
  for (i in 2:size(x)) totals[i] += totals[i - 1];
  return totals;
}
