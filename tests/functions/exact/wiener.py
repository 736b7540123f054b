"""The Wiener first passage time at the upper boundary, by the long-time series alone, in mpmath."""

import itertools
from collections.abc import Callable
from typing import Any

import mpmath as mp

Real = Any


def series(t: Real, a: Real, w: Real, v: Real, integrated: bool) -> Real:
    """The density at t, or its integral from t up. The extra digits are for the cancellation at short times."""
    with mp.extradps(int(a**2 / t)):
        rates = [(k, (v**2 + (k * mp.pi / a) ** 2) / 2) for k in range(1, int(a * mp.sqrt(mp.mp.dps / t)) + 3)]
        terms = (k * mp.sinpi(k * (1 - w)) * mp.exp(-rate * t) / (rate if integrated else 1) for k, rate in rates)
        return mp.pi / a**2 * mp.exp(v * a * (1 - w)) * mp.fsum(terms)


def wiener_lpdf(y: Real, a: Real, tau: Real, w: Real, v: Real) -> Real:
    return mp.log(series(y - tau, a, w, v, False))


def wiener_lccdf_unnorm(y: Real, a: Real, tau: Real, w: Real, v: Real) -> Real:
    return mp.log(series(y - tau, a, w, v, True))


def wiener_lcdf_unnorm(y: Real, a: Real, tau: Real, w: Real, v: Real) -> Real:
    ever = mp.expm1(-2 * v * a * w) / mp.expm1(-2 * v * a) if v else w
    return mp.log(ever - series(y - tau, a, w, v, True))


def wiener_averaged(log_function: Callable[..., Real], x: list[Real]) -> Real:
    """The log mean of a function over a normal drift, a uniform start and a uniform delay, by Gauss's rules."""
    y, a, tau, w, v, sd_v, range_w, range_tau = x
    normal, uniform = (
        list(zip(*mp.gauss_quadrature(n, kind), strict=True)) for n, kind in [(14, "hermite"), (5, "legendre01")]
    )
    return mp.log(
        mp.fsum(
            p
            * q
            * r
            * mp.exp(log_function(y, a, tau + range_tau * i, w + range_w * (j - 0.5), v + mp.sqrt(2) * sd_v * k))
            for (i, p), (j, q), (k, r) in itertools.product(uniform, uniform, normal)
        )
        / mp.sqrt(mp.pi)
    )
