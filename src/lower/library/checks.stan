// Checks of scalar arguments. Each rejects NaN, and the compiler puts the argument's name before its message.

void check_not_nan(real x) {
  if (is_nan(x)) reject("is nan, but must be a number");
}

void check_finite(real x) {
  if (!is_finite(x)) reject("is ", x, ", but must be finite");
}

void check_positive(real x) {
  if (!(x > 0)) reject("is ", x, ", but must be positive");
}

void check_positive_finite(real x) {
  if (!(x > 0 && is_finite(x))) reject("is ", x, ", but must be positive and finite");
}

void check_nonnegative(real x) {
  if (!(x >= 0)) reject("is ", x, ", but must not be negative");
}

void check_nonnegative_finite(real x) {
  if (!(x >= 0 && is_finite(x))) reject("is ", x, ", but must be finite and not negative");
}

void check_bounded(real x, real low, real high) {
  if (!(x >= low && x <= high)) reject("is ", x, ", but must be between ", low, " and ", high);
}

void check_probability(real x) {
  if (!(x >= 0 && x <= 1)) reject("is ", x, ", but must be between 0 and 1");
}

void check_greater(real x, real low) {
  if (!(x > low)) reject("is ", x, ", but must be greater than ", low);
}

void check_greater_or_equal(real x, real low) {
  if (!(x >= low)) reject("is ", x, ", but must be at least ", low);
}

void check_less(real x, real high) {
  if (!(x < high)) reject("is ", x, ", but must be less than ", high);
}

void check_less_or_equal(real x, real high) {
  if (!(x <= high)) reject("is ", x, ", but must be at most ", high);
}
