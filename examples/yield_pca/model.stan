// A stress test of a yield curve, by the principal components of its log changes.
// Next year's curve is base_curve .* exp(drift + V * score), with score[k] ~ normal(mu[k], sigma[k]).
functions {
  #include functions.stan
}
data {
  int<lower=1> T;                 // dates
  int<lower=1> M;                 // terms
  array[T] int year, month, day;
  matrix[T, M] yields;            // in percent; a blank is NaN
  positive_ordered[M] terms;      // in years
  int first_year;
  int<lower=first_year> last_year;
  int<lower=1> horizon;           // the months that a change spans
  int<lower=1> stride;            // the months from one change to the next
  int<lower=1, upper=M> K;        // components kept
  real<lower=0.5, upper=1> level; // of the classical stresses

  // The view: the typical curve moves by a common shift, and each term strays from that. All are in basis points.
  real shift_bp;
  real<lower=0> shift_sd_bp, term_sd_bp;
  int<lower=0, upper=2> regime;   // 0: no view; 1: history and the view are of one regime; 2: the view starts a new one
}
transformed data {
  // Step 1. Log changes, counted back from the last month.
  int months = size(month_ends(yields, year, month, day, first_year, last_year));
  array[months] int ends = month_ends(yields, year, month, day, first_year, last_year);
  int N = (months - horizon + stride - 1) %/% stride;
  if (N < 12) fatal_error("there are only ", N, " changes, and 12 are needed");
  vector[M] base_curve = filled(yields, ends[months], terms, year, month);
  matrix[N, M] changes;
  int falls = 0;                  // the changes in which every term fell by the view's shift or more
  for (n in 1:N) {
    int end = months - (N - n) * stride;
    vector[M] after = filled(yields, ends[end], terms, year, month);
    vector[M] before = filled(yields, ends[end - horizon], terms, year, month);
    changes[n] = log(after ./ before)';
    falls += max(100 * (after - before)) <= shift_bp + 1e-9;
  }
  vector[M] drift = changes' * rep_vector(inv(N), N);
  matrix[N, M] centred = changes - rep_matrix(drift', N);

  // Their principal components, the largest first, each positive at the longest term.
  matrix[M, M] covariance = crossprod(centred) / (N - 1);
  matrix[M, M] directions = eigenvectors_sym(covariance);
  vector[M] eigenvalues = reverse(eigenvalues_sym(covariance));
  vector[K] explained = eigenvalues[1:K] / sum(eigenvalues);
  vector[K] score_sd = sqrt(eigenvalues[1:K]);
  array[K] vector[M] loadings;
  matrix[M, K] V;
  array[K] vector[N] scores;
  for (k in 1:K) {
    loadings[k] = directions[:, M + 1 - k] * (directions[M, M + 1 - k] < 0 ? -1 : 1);
    V[:, k] = loadings[k];
    scores[k] = centred * loadings[k];
  }

  // A normal for each score: how well it fits, and its percentiles as curves.
  vector[N] normal_quantiles = normal_scores(N);
  array[K] vector[N] sorted_scores;
  vector[K] shapiro_p, kurtosis, autocorrelation;
  vector[K] classical_score = inv_Phi(level) * score_sd;
  array[K] vector[M] classical_down, classical_up;
  for (k in 1:K) {
    sorted_scores[k] = sort_asc(scores[k]) / score_sd[k];
    shapiro_p[k] = shapiro_wilk(scores[k]);
    kurtosis[k] = mean(scores[k] .^ 4) / square(mean(square(scores[k]))) - 3;
    vector[N - 1] earlier = scores[k, 1:(N - 1)] - mean(scores[k, 1:(N - 1)]);
    vector[N - 1] later = scores[k, 2:N] - mean(scores[k, 2:N]);
    autocorrelation[k] = dot_product(earlier, later) / (norm2(earlier) * norm2(later));
    classical_down[k] = base_curve .* exp(drift - classical_score[k] * loadings[k]);
    classical_up[k] = base_curve .* exp(drift + classical_score[k] * loadings[k]);
  }
  vector[M] spread = sqrt(square(V) * square(classical_score));
  vector[M] classical_low = base_curve .* exp(drift - spread);
  vector[M] classical_high = base_curve .* exp(drift + spread);

  // Step 3. The view as a joint prior on mu, to first order in the shifts.
  vector[M] view_curve = base_curve + shift_bp / 100;
  if (min(view_curve) <= 0) fatal_error("a shift of ", shift_bp, " bp takes a yield to zero or below: set shift_bp");
  vector[M] view_change = log(view_curve ./ base_curve) - drift;
  vector[M] per_bp = 0.01 ./ view_curve;
  vector[K] view_mean = V' * view_change;
  cov_matrix[K] view_cov = quad_form_sym(square(shift_sd_bp) * per_bp * per_bp'
                                         + diag_matrix(square(term_sd_bp * per_bp)), V);
  vector[K] view_sd = sqrt(diagonal(view_cov));
  matrix[K, K] view_correlation = quad_form_diag(view_cov, inv(view_sd));

  // What of it the components cannot express.
  real unexpressed = dot_self(view_change - V * view_mean) / dot_self(view_change);
  vector[M] expressed_bp = 100 * base_curve .* expm1(drift + V * view_mean);
  vector[M] missed_bp = shift_bp - expressed_bp;

  // How unusual it is as one outcome, and as the mean of all.
  real distance = dot_self(view_mean ./ score_sd);
  real p_as_far = hotelling_tail(distance * N / (N + 1), K, N);
  real p_as_mean = hotelling_tail(distance * N, K, N);
  int lows = 0;                   // the changes whose average over the terms is as low as the view's
  for (n in 1:N) lows += mean(centred[n]) <= mean(view_change);
}
parameters {
  vector[K] mu;
  vector<lower=0>[K] sigma2;
}
transformed parameters {
  vector[K] sigma = sqrt(sigma2);
}
model {
  // Step 2. Jeffreys' prior on the variances, and a flat one on the means unless the view is theirs.
  target += -sum(log(sigma2));
  if (regime == 1) mu ~ multi_normal(view_mean, view_cov);
  for (k in 1:K) scores[k] ~ normal(mu[k], sigma[k]);
}
generated quantities {
  // In a new regime, past scores say nothing about the mean.
  vector[K] next_mu = regime == 2 ? multi_normal_rng(view_mean, view_cov) : mu;
  vector[K] score_rep = to_vector(normal_rng(next_mu, sigma));
  vector[M] typical_bp = 100 * base_curve .* expm1(drift + V * next_mu);
  vector[M] curve_rep = base_curve .* exp(drift + V * score_rep);
  vector[M] classical_rep = base_curve .* exp(drift + V * to_vector(normal_rng(0, score_sd)));
  array[K] vector[M] stress;      // one component at a time
  for (k in 1:K) stress[k] = base_curve .* exp(drift + score_rep[k] * loadings[k]);

  // The means of these two judge the view by history alone, so they draw variances that have not seen it.
  int as_low;                     // an average log change as low as the view's
  real bayes_factor;              // of the view as the mean, against a mean of zero
  {
    vector[K] of_mean = to_vector(scaled_inv_chi_square_rng(N - 1, score_sd)) / N;
    as_low = mean(V * to_vector(normal_rng(0, sqrt((N + 1) * of_mean)))) <= mean(view_change);
    bayes_factor = exp(multi_normal_lpdf(zeros_vector(K) | view_mean, add_diag(view_cov, of_mean))
                       - student_t_lpdf(0 | N - 1, 0, score_sd / sqrt(N)));
  }
}
