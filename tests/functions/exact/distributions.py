"""The univariate distributions by their textbook formulas, in mpmath, under Stan's names."""

from collections.abc import Callable
from typing import Any

import mpmath as mp

Real = Any
Formula = Callable[..., Real]

# For differences that cancel in a far tail.
precisely: Callable[[Formula], Formula] = mp.extradps(500)


def define(name: str, density: Formula, below: Formula | None = None, above: Formula | None = None) -> None:
    """Gives a distribution its Stan functions. A tail that is left out is one less the other."""
    globals()[f"{name}_lpdf"] = globals()[f"{name}_lpmf"] = lambda *x: mp.log(density(*x))
    if below or above:
        lower = below or complement(above)
        upper = above or complement(below)
        globals()[f"{name}_cdf"] = lower
        globals()[f"{name}_lcdf"] = lambda *x: mp.log(lower(*x))
        globals()[f"{name}_lccdf"] = lambda *x: mp.log(upper(*x))


def complement(tail: Formula | None) -> Formula:
    assert tail is not None
    return precisely(lambda *x: 1 - tail(*x))


def define_located(name: str, density: Formula, below: Formula) -> None:
    """A symmetric family of a location and a scale, from its standard form."""
    define(
        name,
        lambda y, m, s: density((y - m) / s) / s,
        lambda y, m, s: below((y - m) / s),
        lambda y, m, s: below((m - y) / s),
    )


def define_as(name: str, other: str, parameters: Formula) -> None:
    """A distribution that is another under a change of parameters."""

    def changed(suffix: str) -> Formula:
        return lambda y, *x: mp.exp(globals()[f"{other}_{suffix}"](y, *parameters(*x)))

    define(name, changed("lpdf"), changed("lcdf"), changed("lccdf"))


def inv_logit(x: Real) -> Real:
    return 1 / (1 + mp.exp(-x))


def beta_below(x: Real, a: Real, b: Real) -> Real:
    """DLMF 8.17.8, on the side where it converges quickly."""
    if x > (a + 1) / mp.mpf(a + b + 2):
        return 1 - beta_below(1 - x, b, a)
    return x**a * (1 - x) ** b / (a * mp.beta(a, b)) * mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6)


def gamma_below(a: Real, x: Real) -> Real:
    return mp.gammainc(a, 0, x, regularized=True)


def gamma_above(a: Real, x: Real) -> Real:
    return mp.gammainc(a, x, mp.inf, regularized=True)


def student_below(t: Real, nu: Real) -> Real:
    half = beta_below(nu / (nu + t**2), nu / 2, mp.mpf(0.5)) / 2
    return half if t < 0 else 1 - half


def skew_below(z: Real, alpha: Real) -> Real:
    top = mp.npdf(z) * mp.ncdf(alpha * z)
    steps = [0, 0.01, 0.1, 1, 4, 16, 64]
    if z > 0:
        return mp.erf(z / mp.sqrt(2)) + skew_below(-z, alpha)
    return 2 * top * mp.quad(lambda u: mp.npdf(z - u) * mp.ncdf(alpha * (z - u)) / top, steps, method="gauss-legendre")


def exp_mod_term(y: Real, m: Real, s: Real, rate: Real) -> Real:
    return mp.exp(rate * (m - y) + (rate * s) ** 2 / 2) * mp.ncdf((y - m) / s - rate * s)


def skew_laplace_below(y: Real, m: Real, s: Real, tau: Real) -> Real:
    z = (y - m) / s
    return tau * mp.exp(2 * (1 - tau) * z) if z < 0 else 1 - (1 - tau) * mp.exp(-2 * tau * z)


def von_mises(y: Real, m: Real, k: Real) -> Real:
    return mp.exp(k * mp.cos(y - m)) / (2 * mp.pi * mp.besseli(0, k))


def von_mises_arc(start: Real, end: Real, m: Real, k: Real) -> Real:
    points = mp.linspace(start, end, 17)
    top = max(mp.cos(t - m) for t in points)
    integral = mp.quad(lambda t: mp.exp(k * (mp.cos(t - m) - top)), points, method="gauss-legendre")
    return integral * von_mises(mp.acos(top), 0, k)


def binomial(n: int, trials: int, p: Real) -> Real:
    return mp.binomial(trials, n) * p**n * (1 - p) ** (trials - n)


def beta_binomial(n: int, trials: int, a: Real, b: Real) -> Real:
    return mp.binomial(trials, n) * mp.beta(n + a, trials - n + b) / mp.beta(a, b)


def failures(n: int, r: Real, p: Real) -> Real:
    return mp.binomial(n + r - 1, n) * p**r * (1 - p) ** n


def beta_failures(n: int, r: Real, a: Real, b: Real) -> Real:
    return mp.binomial(n + r - 1, n) * mp.beta(a + r, b + n) / mp.beta(a, b)


def ordered(below: Formula) -> Formula:
    def chance(k: int, eta: Real, cuts: list[Real]) -> Real:
        edges = [-mp.inf, *cuts, mp.inf]
        return below(edges[k] - eta) - below(edges[k - 1] - eta)

    return precisely(chance)


define("std_normal", mp.npdf, mp.ncdf, lambda y: mp.ncdf(-y))
define_located("normal", mp.npdf, mp.ncdf)
define_located("cauchy", lambda z: 1 / (mp.pi * (1 + z**2)), lambda z: 0.5 + mp.atan(z) / mp.pi)
define_located("logistic", lambda z: inv_logit(z) * inv_logit(-z), inv_logit)
define_located("double_exponential", lambda z: mp.exp(-abs(z)) / 2, lambda z: skew_laplace_below(z, 0, 1, 0.5))
define(
    "student_t",
    lambda y, nu, m, s: (1 + ((y - m) / s) ** 2 / nu) ** (-(nu + 1) / 2) / (s * mp.sqrt(nu) * mp.beta(nu / 2, 0.5)),
    lambda y, nu, m, s: student_below((y - m) / s, nu),
    lambda y, nu, m, s: student_below((m - y) / s, nu),
)
define(
    "skew_double_exponential",
    lambda y, m, s, t: 2 * t * (1 - t) / s * mp.exp(-2 * ((1 - t) * (m - y) if y < m else t * (y - m)) / s),
    skew_laplace_below,
)
define(
    "gumbel",
    lambda y, m, s: mp.exp((m - y) / s - mp.exp((m - y) / s)) / s,
    lambda y, m, s: mp.exp(-mp.exp((m - y) / s)),
)
define(
    "exp_mod_normal",
    lambda y, m, s, rate: rate * exp_mod_term(y, m, s, rate),
    lambda y, m, s, rate: mp.ncdf(y, m, s) - exp_mod_term(y, m, s, rate),
    lambda y, m, s, rate: mp.ncdf(m, y, s) + exp_mod_term(y, m, s, rate),
)
define(
    "skew_normal",
    lambda y, m, s, a: 2 * mp.npdf(y, m, s) * mp.ncdf(a * (y - m) / s),
    lambda y, m, s, a: skew_below((y - m) / s, a),
    lambda y, m, s, a: skew_below((m - y) / s, -a),
)

define(
    "lognormal",
    lambda y, m, s: mp.npdf(mp.log(y), m, s) / y,
    lambda y, m, s: mp.ncdf(mp.log(y), m, s),
    lambda y, m, s: mp.ncdf(m, mp.log(y), s),
)
define("exponential", lambda y, b: b * mp.exp(-b * y), above=lambda y, b: mp.exp(-b * y))
define(
    "gamma",
    lambda y, a, b: b**a * y ** (a - 1) * mp.exp(-b * y) / mp.gamma(a),
    lambda y, a, b: gamma_below(a, b * y),
    lambda y, a, b: gamma_above(a, b * y),
)
define(
    "inv_gamma",
    lambda y, a, b: b**a * y ** (-a - 1) * mp.exp(-b / y) / mp.gamma(a),
    lambda y, a, b: gamma_above(a, b / y),
    lambda y, a, b: gamma_below(a, b / y),
)
define_as("chi_square", "gamma", lambda nu: (nu / 2, 0.5))
define_as("inv_chi_square", "inv_gamma", lambda nu: (nu / 2, 0.5))
define_as("scaled_inv_chi_square", "inv_gamma", lambda nu, s: (nu / 2, nu * s**2 / 2))
define(
    "weibull",
    lambda y, a, s: a / s * (y / s) ** (a - 1) * mp.exp(-((y / s) ** a)),
    above=lambda y, a, s: mp.exp(-((y / s) ** a)),
)
define(
    "frechet", lambda y, a, s: a / y * (s / y) ** a * mp.exp(-((s / y) ** a)), lambda y, a, s: mp.exp(-((s / y) ** a))
)
define("rayleigh", lambda y, s: y / s**2 * mp.exp(-((y / s) ** 2) / 2), above=lambda y, s: mp.exp(-((y / s) ** 2) / 2))
define("loglogistic", lambda y, a, b: b / y / ((y / a) ** b + 2 + (a / y) ** b), lambda y, a, b: 1 / (1 + (a / y) ** b))
define("pareto", lambda y, m, a: a / y * (m / y) ** a, above=lambda y, m, a: (m / y) ** a)
define(
    "pareto_type_2",
    lambda y, m, s, a: a / s * (1 + (y - m) / s) ** (-a - 1),
    above=lambda y, m, s, a: (1 + (y - m) / s) ** -a,
)

define("uniform", lambda y, a, b: 1 / (b - a), lambda y, a, b: min(max((y - a) / (b - a), 0), 1))
define(
    "beta",
    lambda y, a, b: y ** (a - 1) * (1 - y) ** (b - 1) / mp.beta(a, b),
    beta_below,
    lambda y, a, b: beta_below(1 - y, b, a),
)
define_as("beta_proportion", "beta", lambda m, k: (m * k, (1 - m) * k))
define(
    "von_mises",
    von_mises,
    lambda y, m, k: von_mises_arc(-mp.pi, y, m, k),
    lambda y, m, k: von_mises_arc(y, mp.pi, m, k),
)

define("bernoulli", lambda n, p: binomial(n, 1, p))
define("bernoulli_logit", lambda n, x: inv_logit(x if n else -x))
define(
    "binomial",
    binomial,
    lambda n, trials, p: beta_below(1 - p, trials - n, n + 1),
    lambda n, trials, p: beta_below(p, n + 1, trials - n),
)
define(
    "binomial_logit", lambda n, trials, x: mp.binomial(trials, n) * inv_logit(x) ** n * inv_logit(-x) ** (trials - n)
)
define(
    "beta_binomial",
    beta_binomial,
    lambda n, trials, a, b: mp.fsum(beta_binomial(k, trials, a, b) for k in range(n + 1)),
    lambda n, trials, a, b: mp.fsum(beta_binomial(k, trials, a, b) for k in range(n + 1, trials + 1)),
)
define(
    "discrete_range",
    lambda n, low, high: mp.mpf(low <= n <= high) / (high - low + 1),
    lambda n, low, high: mp.mpf(len(range(low, min(n, high) + 1))) / (high - low + 1),
)
define(
    "poisson",
    lambda n, rate: rate**n * mp.exp(-rate) / mp.factorial(n),
    lambda n, rate: gamma_above(n + 1, rate),
    lambda n, rate: gamma_below(n + 1, rate),
)
define("neg_binomial", lambda n, a, b: failures(n, a, b / (1 + b)), lambda n, a, b: beta_below(b / (1 + b), a, n + 1))
define(
    "neg_binomial_2",
    lambda n, m, r: failures(n, r, r / (r + m)),
    lambda n, m, r: mp.fsum(failures(k, r, r / (r + m)) for k in range(n + 1)),
)
define("neg_binomial_2_log", mp.extradps(500)(lambda n, x, r: failures(n, r, r / (r + mp.exp(x)))))
define("beta_neg_binomial", beta_failures, lambda n, *x: mp.fsum(beta_failures(k, *x) for k in range(n + 1)))
define("yule_simon", lambda n, a: a * mp.beta(n, a + 1), above=lambda n, a: n * mp.beta(n, a + 1))
define("ordered_logistic", ordered(inv_logit))
define("ordered_probit", ordered(mp.ncdf))
