// Stan's transforms between free numbers and constrained scalars and vectors. An infinite bound is no bound.

real lower_bound_jacobian(real y, real low) {
  if (low == negative_infinity()) return y;
  jacobian += y;
  return low + exp(y);
}

real lower_bound_unconstrain(real x, real low) {
  if (low == negative_infinity()) return x;
  check_greater_or_equal(x, low);
  return log(x - low);
}

real upper_bound_jacobian(real y, real high) {
  if (high == positive_infinity()) return y;
  jacobian += y;
  return high - exp(y);
}

real upper_bound_unconstrain(real x, real high) {
  if (high == positive_infinity()) return x;
  check_less_or_equal(x, high);
  return log(high - x);
}

real lower_upper_bound_jacobian(real y, real low, real high) {
  if (!(low < high)) reject("the lower bound is ", low, ", but must be less than the upper bound, ", high);
  if (high == positive_infinity()) return lower_bound_jacobian(y, low);
  if (low == negative_infinity()) return upper_bound_jacobian(y, high);
  jacobian += log(high - low) + y - 2 * log1p_exp(y);
  return low + (high - low) * inv_logit(y);
}

real lower_upper_bound_unconstrain(real x, real low, real high) {
  if (high == positive_infinity()) return lower_bound_unconstrain(x, low);
  if (low == negative_infinity()) return upper_bound_unconstrain(x, high);
  check_bounded(x, low, high);
  return log((x - low) / (high - x));
}

void require_affine(real shift, real stretch) {
  if (!is_finite(shift)) reject("the offset is ", shift, ", but must be finite");
  if (!(stretch > 0 && is_finite(stretch))) reject("the multiplier is ", stretch, ", but must be positive and finite");
}

real offset_multiplier_jacobian(real y, real shift, real stretch) {
  require_affine(shift, stretch);
  jacobian += log(stretch);
  return shift + stretch * y;
}

real offset_multiplier_unconstrain(real x, real shift, real stretch) {
  require_affine(shift, stretch);
  return (x - shift) / stretch;
}

vector ordered_jacobian(vector y) {
  vector[size(y)] x;
  if (size(y) > 0) x[1] = y[1];
  for (i in 2:size(y)) {
    jacobian += y[i];
    x[i] = x[i - 1] + exp(y[i]);
  }
  return x;
}

vector ordered_unconstrain(vector x) {
  check_ordered(x);
  vector[size(x)] y;
  if (size(x) > 0) y[1] = x[1];
  for (i in 2:size(x)) y[i] = log(x[i] - x[i - 1]);
  return y;
}

vector positive_ordered_jacobian(vector y) {
  jacobian += sum(y);
  return cumulative_sum(exp(y));
}

vector positive_ordered_unconstrain(vector x) {
  check_positive_ordered(x);
  vector[size(x)] y = ordered_unconstrain(x);
  if (size(x) > 0) y[1] = log(x[1]);
  return y;
}

// H y, where the columns of H are the Helmert basis of the vectors that sum to zero.
vector from_helmert(vector y) {
  int n = size(y);
  vector[n + 1] tails;
  vector[n + 1] x;
  tails[n + 1] = 0;
  for (step in 1:n) {
    int i = n + 1 - step;
    real share = y[i] / sqrt(i * (i + 1.0));
    tails[i] = tails[i + 1] + share;
    x[i + 1] = tails[i + 1] - i * share;
  }
  x[1] = tails[1];
  return x;
}

// H' x.
vector to_helmert(vector x) {
  vector[size(x)] heads = cumulative_sum(x);
  vector[size(x) - 1] y;
  for (i in 1:size(y)) y[i] = (heads[i] - i * x[i + 1]) / sqrt(i * (i + 1.0));
  return y;
}

vector sum_to_zero_jacobian(vector y) {
  return from_helmert(y);
}

vector sum_to_zero_unconstrain(vector x) {
  check_sum_to_zero(x);
  return to_helmert(x);
}

// The isometric log-ratio transform (Egozcue and others, 2003).
vector simplex_jacobian(vector y) {
  vector[size(y) + 1] log_x = log_softmax(from_helmert(y));
  jacobian += sum(log_x) + 0.5 * log(size(y) + 1);
  return exp(log_x);
}

vector simplex_unconstrain(vector x) {
  check_simplex(x);
  return to_helmert(log(x));
}

// The length, which x does not determine, is given the distribution that makes y standard normal.
vector unit_vector_jacobian(vector y) {
  check_not_empty(y);
  real squared_length = dot_self(y);
  check_positive_finite(squared_length);
  jacobian += -0.5 * squared_length;
  return y / sqrt(squared_length);
}

vector unit_vector_unconstrain(vector x) {
  check_unit_vector(x);
  return x;
}
