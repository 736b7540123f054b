// Equations and integrands, most of which have closed solutions.

vector spring(real t, vector y, real frequency) {
  return [y[2], -square(frequency) * y[1]]';
}

vector predation(real t, vector y, real growth, real loss) {
  return [y[1] * (growth - y[2]), loss * y[2] * (y[1] - 2 - sin(t))]';
}

array[] real decay(real t, array[] real y, array[] real theta, array[] real x_r, array[] int x_i) {
  return {-theta[1] * x_r[1] * x_i[1] * y[1]};
}

vector relax(real t, vector y, real rate, real level) {
  return rate * (level - y);
}

vector robertson(real t, vector y, real slow, real middle, real fast) {
  real first = slow * y[1] - 1e4 * middle * y[2] * y[3];
  real second = 1e7 * fast * square(y[2]);
  return [-first, first - second, second]';
}

vector infusion(real t, vector y, real clearance, real rate) {
  return (t < 1.3 ? rate : 0) - clearance * y;
}

vector conserved(real t, vector y, vector slope, real rate) {
  return [slope[1] + rate * square(y[1]), y[1] + y[2] - 1]';
}

vector crossing(vector y, real squared_radius, real slope) {
  return [dot_self(y) - squared_radius, y[2] - slope * y[1]]';
}

vector flat(vector y, real angle) {
  return atan(y) - angle;
}

vector cube(vector y, vector theta, array[] real x_r, array[] int x_i) {
  return y .* y .* y - theta;
}

real bell(real x, real xc, array[] real theta, array[] real x_r, array[] int x_i) {
  return exp(normal_lpdf(x | theta[1], theta[2]));
}

real beta_kernel(real x, real xc, array[] real theta, array[] real x_r, array[] int x_i) {
  return x ^ (theta[1] - 1) * (x > 0.5 ? xc : 1 - x) ^ (theta[2] - 1);
}
