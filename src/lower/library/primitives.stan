// Functions that the compiler provides to the library, and that Stan does not have.

// The same number, with no derivative. Like every scalar function, it also maps over containers.
real value_of(real x);
// Zero, with the derivative of x.
real change_of(real x);
// exp(x^2) erfc(x), for x >= 0.
real erfcx(real x);
// lgamma for x >= 0, and digamma for x > 0.
real lgamma_positive(real x);
real digamma_positive(real x);
// x y, but zero where x is zero, whatever y.
real scaled(real x, real y);
int is_finite(real x);
// Stan has these for two ints only.
real min(real x, real y);
real max(real x, real y);
// A constant: 0 in transformed data and generated quantities, where nothing is differentiated.
int has_derivative();
// How far a constraint may be missed: 1e-8 in f64, and more where the arithmetic is narrower.
real tolerance();
// Rounds towards zero, with no check; unlike to_int, it takes a parameter.
int truncated(real x);

// Uniform strictly between 0 and 1; standard normal; gamma of scale one; Poisson; binomial.
real draw_uniform_rng();
real draw_normal_rng();
real draw_gamma_rng(real shape);
real draw_poisson_rng(real rate);
real draw_binomial_rng(real trials, real chance);

// The user's function inside a solver, with the solver's extra arguments appended.
vector callback(real t, vector y);
vector callback(real t, vector y, vector slope);
vector callback(vector y);
real callback(real x, real distance);
// The same, with no derivative through the extra arguments.
vector callback_value(real t, vector y);
vector callback_value(real t, vector y, vector slope);
vector callback_value(vector y);
real callback_value(real x, real distance);
