"""The scalar and special functions, in mpmath, under Stan's names."""

from collections.abc import Callable
from typing import Any

import mpmath as mp

from .distributions import beta_below, gamma_above, gamma_below, inv_logit, student_below

Real = Any

log, log1p, expm1, sinh, cosh, asinh, acosh, atanh = (
    mp.log,
    mp.log1p,
    mp.expm1,
    mp.sinh,
    mp.cosh,
    mp.asinh,
    mp.acosh,
    mp.atanh,
)
erf, erfc, Phi, hypot, lgamma, digamma = mp.erf, mp.erfc, mp.ncdf, mp.hypot, mp.loggamma, mp.digamma
bessel_first_kind, bessel_second_kind, modified_bessel_second_kind = mp.besselj, mp.bessely, mp.besselk
hypergeometric_2F1, hypergeometric_3F2, hypergeometric_pFq = mp.hyp2f1, mp.hyper, mp.hyper
gamma_p, gamma_q, lambert_w0 = gamma_below, gamma_above, mp.lambertw


def root(rising: Callable[[Real], Real], low: Real, high: Real) -> Real:
    """Bisects until the secant method is safe."""
    for _ in range(50):
        middle = mp.mpf(low + high) / 2
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return mp.findroot(rising, (low, high), verify=False)


def log1m_exp(x: Real) -> Real:
    return log(-expm1(x))


def log_inv_logit_diff(x: Real, y: Real) -> Real:
    return log(inv_logit(x) - inv_logit(y))


def inv_cloglog(x: Real) -> Real:
    return -expm1(-mp.exp(x))


def trigamma(x: Real) -> Real:
    return mp.psi(1, x)


def lbeta(a: Real, b: Real) -> Real:
    return log(mp.beta(a, b))


def lchoose(x: Real, y: Real) -> Real:
    return log(mp.binomial(x, y))


def log_rising_factorial(x: Real, n: Real) -> Real:
    return log(mp.rf(x, n))


def log_falling_factorial(x: Real, n: Real) -> Real:
    return log(mp.ff(x, n))


def std_normal_log_qf(log_p: Real) -> Real:
    return root(lambda x: log(Phi(x)) - log_p, -1e6, 15)


def inv_Phi(p: Real) -> Real:
    return std_normal_log_qf(log(p))


def inv_erfc(x: Real) -> Real:
    return -inv_Phi(x / 2) / mp.sqrt(2)


def student_t_qf(p: Real, nu: Real, mu: Real, sigma: Real) -> Real:
    return mu + sigma * sinh(root(lambda u: student_below(sinh(u), nu) / p - 1, -60, 61))


def owens_t(h: Real, a: Real) -> Real:
    integral = mp.quad(lambda angle: mp.exp(-((h * mp.tan(angle)) ** 2) / 2), mp.linspace(0, mp.atan(a), 9))
    return mp.exp(-(h**2) / 2) * integral / (2 * mp.pi)


def inc_beta(a: Real, b: Real, x: Real) -> Real:
    return beta_below(x, a, b)


def inv_inc_beta(a: Real, b: Real, p: Real) -> Real:
    return inv_logit(root(lambda z: beta_below(inv_logit(z), a, b) / p - 1, -700, 100))


def log_modified_bessel_first_kind(v: Real, z: Real) -> Real:
    return log(mp.besseli(v, z, maxterms=10**6))


def lambert_wm1(x: Real) -> Real:
    return mp.lambertw(x, -1)
