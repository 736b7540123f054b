# Writes the Stan program and JSON data that brms makes for each of a range of formulas.
#
#   Rscript tools/brms/generate.R FOLDER
#
# It needs brms and jsonlite, and no C++ compiler.

suppressMessages(library(brms))

folder <- commandArgs(trailingOnly = TRUE)
if (length(folder) != 1) stop("usage: Rscript generate.R FOLDER")
dir.create(folder, showWarnings = FALSE, recursive = TRUE)

set.seed(1)
n <- 48
d <- data.frame(
  x = rnorm(n), z = rnorm(n), w = runif(n, 0.5, 2),
  g = factor(rep(1:6, each = 8)), h = factor(sample(rep(1:4, 12))), time = rep(1:8, 6),
  level = ordered(sample(rep(1:4, 12))), kind = factor(sample(rep(c("a", "b", "c"), 16))),
  trials = sample(5:12, n, TRUE), censored = sample(c(0, 0, 1, -1), n, TRUE), se = runif(n, 0.2, 0.6)
)
d <- within(d, {
  y <- 0.5 + x + rnorm(n)
  y2 <- z - y / 2 + rnorm(n)
  positive <- exp(y / 2)
  count <- rpois(n, positive)
  yes <- rbinom(n, 1, plogis(y))
  wins <- rbinom(n, trials, plogis(y))
  share <- plogis(y)
  angle <- 2 * atan(y)
  amount <- yes * positive
  share_or_end <- ifelse(seq_len(n) %% 6 == 0, yes, share)
  share_or_zero <- yes * share
  upper <- y + w
  interval <- ifelse(seq_len(n) %% 5 == 0, 2, censored)
  x_gaps <- replace(x, c(3, 17, 30), NA)
  y_gaps <- replace(y, c(5, 22), NA)
  g2 <- sample(g)
  site <- factor(seq_len(n))
  half <- factor(as.integer(g) <= 3)
  reaction <- 0.4 + positive / 3
})
d$counts <- t(sapply(d$trials, function(size) rmultinom(1, size, c(0.2, 0.3, 0.5))))
d$shares <- prop.table(d$counts + 0.5, 1)
colnames(d$counts) <- colnames(d$shares) <- c("a", "b", "c")

related <- 0.5^abs(outer(1:6, 1:6, "-"))
dimnames(related) <- list(levels(d$g), levels(d$g))
neighbours <- 1 * (abs(outer(1:n, 1:n, "-")) == 1)
dimnames(neighbours) <- list(levels(d$site), levels(d$site))
matrices <- list(related = related, neighbours = neighbours, lags = neighbours / rowSums(neighbours))

# The arguments of stancode() and standata(), apart from the data.
models <- list(
  gaussian = list(y ~ x + z),
  student = list(y ~ x * kind, family = student()),
  weights = list(y | weights(w) ~ x + offset(z)),
  meta_analysis = list(y | se(se, sigma = TRUE) ~ 1 + (1 | g)),
  crossed_groups = list(yes ~ x + (1 | g) + (1 | h), family = bernoulli()),
  correlated_groups = list(y ~ x + (1 + x + z | g)),
  groups_by = list(y ~ x + (1 + x | gr(g, by = half))),
  student_groups = list(y ~ x + (1 | gr(g, dist = "student"))),
  phylogenetic = list(y ~ x + (1 + x | gr(g, cov = related))),
  multiple_membership = list(y ~ x + (1 | mm(g, g2))),
  probit = list(yes ~ x, family = bernoulli("probit")),
  binomial_cloglog = list(wins | trials(trials) ~ x, family = binomial("cloglog")),
  beta_binomial = list(wins | trials(trials) ~ x, family = beta_binomial()),
  poisson_rate = list(count | rate(w) ~ x + (1 | g), family = poisson()),
  negative_binomial = list(count ~ x + z, family = negbinomial()),
  geometric = list(count ~ x, family = geometric()),
  com_poisson = list(count ~ x, family = brmsfamily("com_poisson")),
  discrete_weibull = list(count ~ x, family = brmsfamily("discrete_weibull")),
  cumulative = list(level ~ x + (1 | g), family = cumulative()),
  cumulative_probit = list(bf(level ~ x, disc ~ 0 + z), family = cumulative("probit")),
  grouped_thresholds = list(level | thres(gr = half) ~ x, family = cumulative()),
  stopping_ratio = list(level ~ x + cs(z), family = sratio()),
  continuation_ratio = list(level ~ x, family = cratio("cloglog", threshold = "equidistant")),
  adjacent_category = list(level ~ x, family = acat()),
  categorical = list(kind ~ x + z, family = categorical()),
  categorical_groups = list(kind ~ x + (1 | p | g), family = categorical()),
  multinomial = list(counts | trials(trials) ~ x, family = multinomial()),
  dirichlet = list(shares ~ x, family = dirichlet()),
  logistic_normal = list(shares ~ x, family = logistic_normal()),
  beta = list(bf(share ~ x, phi ~ z), family = Beta()),
  zero_inflated_poisson = list(bf(count ~ x, zi ~ z), family = zero_inflated_poisson()),
  zero_inflated_negative_binomial = list(count ~ x + (1 | g), family = zero_inflated_negbinomial()),
  zero_inflated_binomial = list(wins | trials(trials) ~ x, family = zero_inflated_binomial()),
  zero_inflated_beta = list(share_or_zero ~ x, family = zero_inflated_beta()),
  zero_one_inflated_beta = list(share_or_end ~ x, family = zero_one_inflated_beta()),
  hurdle_poisson = list(bf(count ~ x, hu ~ z), family = hurdle_poisson()),
  hurdle_negative_binomial = list(count ~ x, family = hurdle_negbinomial()),
  hurdle_gamma = list(amount ~ x, family = hurdle_gamma()),
  hurdle_lognormal = list(amount ~ x, family = hurdle_lognormal()),
  gamma = list(positive ~ x, family = Gamma("log")),
  inverse_gaussian = list(positive ~ x, family = inverse.gaussian("log")),
  frechet = list(positive ~ x, family = frechet()),
  shifted_lognormal = list(reaction ~ x, family = shifted_lognormal()),
  exgaussian = list(reaction ~ x, family = exgaussian()),
  wiener = list(reaction | dec(yes) ~ x, family = wiener()),
  skew_normal = list(y ~ x, family = skew_normal()),
  quantile = list(bf(y ~ x, quantile = 0.25), family = asym_laplace()),
  von_mises = list(angle ~ x, family = von_mises()),
  censored_weibull = list(positive | cens(censored) ~ x, family = weibull()),
  censored_gamma = list(positive | cens(censored) ~ x, family = Gamma("log")),
  censored_student = list(y | cens(censored) ~ x, family = student()),
  interval_censored = list(y | cens(interval, upper) ~ x),
  truncated_normal = list(y | trunc(lb = -5, ub = 6) ~ x),
  truncated_poisson = list(count | trunc(ub = 20) ~ x, family = poisson()),
  spline = list(y ~ s(x) + z),
  tensor_spline = list(y ~ t2(x, z, k = 4) + s(w, by = half, k = 4)),
  # Points that lie close make this kernel so nearly singular that rounding decides the gradient.
  exact_gp = list(y ~ gp(time, scale = FALSE)),
  exact_gp_2d = list(y ~ gp(x, z, iso = FALSE, cov = "matern32")),
  approximate_gp = list(y ~ gp(x, k = 8, c = 1.5)),
  approximate_gp_by = list(count ~ gp(x, z, by = half, k = 3, c = 1.5, cov = "matern52"), family = poisson()),
  distributional = list(bf(y ~ x + (1 | p | g), sigma ~ z + (1 | p | g))),
  monotonic = list(y ~ mo(level) * x + (mo(level) | g)),
  missing_values = list(bf(y_gaps | mi() ~ mi(x_gaps) + z) + bf(x_gaps | mi() ~ z) + set_rescor(FALSE)),
  measurement_error = list(y ~ me(x, se) + me(z, se)),
  mixture = list(y ~ x, family = mixture(gaussian, gaussian)),
  mixture_predicted = list(bf(count ~ 1, theta1 ~ x), family = mixture(poisson, negbinomial, order = "none")),
  arma = list(y ~ x + arma(time, g, p = 2, q = 1)),
  autoregressive_covariance = list(y ~ x + ar(time, g, cov = TRUE)),
  latent_autoregressive = list(count ~ x + ar(time, g, cov = TRUE), family = poisson()),
  compound_symmetry = list(y ~ x + cosy(time, g)),
  unstructured = list(y ~ x + unstr(time, g)),
  spatial_car = list(count ~ x + car(neighbours, gr = site), family = poisson()),
  spatial_bym2 = list(count ~ x + car(neighbours, gr = site, type = "bym2"), family = poisson()),
  spatial_lag = list(y ~ x + sar(lags)),
  multivariate = list(bf(mvbind(y, y2) ~ x + (1 | p | g)) + set_rescor(TRUE)),
  multivariate_student = list(bf(mvbind(y, y2) ~ x, sigma ~ z) + set_rescor(TRUE), family = student()),
  mixed_responses = list(bf(y ~ x) + bf(count ~ y, family = poisson()) + set_rescor(FALSE)),
  non_linear = list(
    bf(y ~ a * (1 - exp(-(w / exp(b))^2)), a ~ 1 + (1 | g), b ~ 1, nl = TRUE),
    prior = prior(normal(1, 2), nlpar = "a") + prior(normal(0, 1), nlpar = "b")
  ),
  horseshoe = list(y ~ x + z + w + kind, prior = prior(horseshoe(3))),
  r2d2 = list(y ~ x + z + w + kind, prior = prior(R2D2())),
  bounded_prior = list(y ~ x + z, prior = prior(normal(0, 1), lb = -1, ub = 3) + prior(constant(2), class = "sigma")),
  prior_draws = list(y ~ x + (1 + x | g), prior = prior(normal(0, 1)), sample_prior = "yes"),
  unnormalised = list(count ~ x + (1 | g), family = poisson(), normalize = FALSE),
  threading = list(y ~ x + (1 + x | g), threads = threading(2)),
  threading_ordinal = list(level ~ x + s(z, k = 5), family = cumulative(), threads = threading(2, static = TRUE))
)

# brms marks a list of one number with a dimension, so only bare single numbers lose their brackets.
as_stan_json <- function(data) {
  value <- function(x) if (length(x) == 1 && is.null(dim(x))) jsonlite::unbox(x + 0) else x + 0
  data <- lapply(unclass(data), function(x) if (is.factor(x)) as.integer(x) else unclass(x))
  jsonlite::toJSON(lapply(Filter(function(x) is.numeric(x) || is.logical(x), data), value), digits = NA)
}

for (name in names(models)) {
  arguments <- c(models[[name]], list(data = d, data2 = matrices))
  code <- suppressMessages(do.call(stancode, c(arguments, backend = "cmdstanr")))
  writeLines(code, file.path(folder, paste0(name, ".stan")))
  writeLines(as_stan_json(suppressMessages(do.call(standata, arguments))), file.path(folder, paste0(name, ".json")))
}
cat(length(models), "programs written to", folder, "\n")
