"""Prints the coefficients that src/ir/math.rs and the shaders approximate functions with, highest power first."""

import struct
from collections.abc import Callable
from typing import Any

import mpmath as mp

mp.mp.dps = 60
Number = Any
Function = Callable[[Number], Number]


def nodes(low: Number, high: Number, count: int) -> list[Number]:
    return [(low + high) / 2 + (high - low) / 2 * mp.cos(mp.pi * (i + 0.501) / count) for i in range(count)]


def polynomial(function: Function, low: Number, high: Number, terms: int) -> tuple[list[list[Number]], Number]:
    """Interpolates at Chebyshev's nodes. Gives the coefficients and the largest relative error."""
    points = nodes(mp.mpf(low), mp.mpf(high), terms)
    powers = mp.matrix([[x**k for k in reversed(range(terms))] for x in points])
    fit = list(mp.lu_solve(powers, [function(x) for x in points]))
    return [fit], max(abs(mp.polyval(fit, x) / function(x) - 1) for x in nodes(mp.mpf(low), mp.mpf(high), 200))


def rational(function: Function, low: Number, high: Number, terms: int) -> tuple[list[list[Number]], Number]:
    """The same for a ratio. The nodes are spaced in log(1 + x), since the singularities lie at -1 and below."""
    points, trials = ([mp.expm1(u) for u in nodes(mp.log1p(low), mp.log1p(high), n)] for n in (2 * terms - 1, 200))
    falling = range(terms - 1, 0, -1)
    rows = [[x**k for k in falling] + [1] + [-function(x) * x**k for k in falling] for x in points]
    fit = list(mp.lu_solve(mp.matrix(rows), [function(x) for x in points]))
    above, below = fit[:terms], [*fit[terms:], mp.mpf(1)]
    return [above, below], max(abs(mp.polyval(above, x) / mp.polyval(below, x) / function(x) - 1) for x in trials)


def single(x: Number) -> float:
    return float(struct.unpack("f", struct.pack("f", float(x)))[0])


def shortest(x: Number) -> str:
    return next(text for digits in range(1, 10) if single(text := f"{single(x):.{digits}g}") == single(x))


FORMATS: dict[str, Callable[[Number], str]] = {
    "f64": lambda x: repr(float(x)),
    "wide": lambda x: f"Wide({shortest(x)}, {shortest(x - single(x))})",
    "f32": shortest,
}

ROOT = mp.findroot(mp.digamma, 1.46)


def stirling(square: Number) -> Number:
    x = 1 / mp.sqrt(square)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def digamma_tail(square: Number) -> Number:
    x = 1 / mp.sqrt(square)
    return (mp.log(x) - 1 / (2 * x) - mp.digamma(x)) / square


def trigamma_tail(square: Number) -> Number:
    x = 1 / mp.sqrt(square)
    return (mp.psi(1, x) - 1 / x - square / 2) * x**3


def erfcx(t: Number) -> Number:
    x = 3 * (1 + t) / (1 - t)
    return (x + 0.5) * mp.exp(x * x) * mp.erfc(x)


def of_square(function: Function) -> Function:
    return lambda square: function(mp.sqrt(square))


ATANH = of_square(lambda s: (mp.atanh(s) / s - 1) / s**2)

# The name, the kind of fit, the function, the interval, and the number of terms in each arithmetic.
FITS: list[tuple[str, Any, Function, Number, Number, dict[str, int]]] = [
    ("EXP", polynomial, lambda r: (mp.expm1(r) - r) / r**2, -0.347, 0.347, {"f64": 10, "wide": 9}),
    ("EXPM1", polynomial, lambda r: mp.expm1(r) / r, -0.5, 0.5, {"f32": 7}),
    ("ATANH", polynomial, ATANH, 0, 0.0295, {"f64": 7, "wide": 6}),
    ("ATANH_TO_THIRD", polynomial, ATANH, 0, 1 / 9, {"f64": 10}),
    ("LOG_NEAR_ONE", polynomial, lambda x: (mp.log1p(x) - x) / x**2, -0.25, 0.25, {"f32": 7}),
    ("LOG1P_TO_ONE", polynomial, lambda x: (mp.log1p(x) - x) / x**2, 0, 1, {"f32": 9}),
    ("SIN", polynomial, of_square(lambda x: (mp.sin(x) / x - 1) / x**2), 0, 0.62, {"f64": 6, "wide": 6, "f32": 3}),
    ("COS", polynomial, of_square(lambda x: (mp.cos(x) - 1) / x**2), 0, 0.62, {"f64": 6, "wide": 6, "f32": 4}),
    ("ATAN", polynomial, of_square(lambda x: (mp.atan(x) / x - 1) / x**2), 0, 0.172, {"wide": 9, "f32": 4}),
    ("ERFCX", polynomial, erfcx, -1, 1, {"f64": 24, "wide": 21, "f32": 11}),
    ("LGAMMA", rational, lambda t: mp.loggamma(1 + t) / (t * (t - 1)), 0, 7, {"f64": 10, "wide": 9, "f32": 5}),
    ("STIRLING", polynomial, stirling, 0, 1 / 64, {"f64": 6, "wide": 5, "f32": 2}),
    ("DIGAMMA", rational, lambda x: mp.digamma(x) * x / (x - ROOT), 0, 8, {"f64": 10, "wide": 9, "f32": 5}),
    ("DIGAMMA_TAIL", polynomial, digamma_tail, 0, 1 / 64, {"f64": 6, "wide": 5, "f32": 2}),
    ("TRIGAMMA_TAIL", polynomial, trigamma_tail, 0, 1 / 64, {"f64": 7, "wide": 5, "f32": 2}),
]

if __name__ == "__main__":
    for arithmetic, show in FORMATS.items():
        for name, kind, exact, start, end, counts in FITS:
            if arithmetic in counts:
                lists, error = kind(exact, start, end, counts[arithmetic])
                print(f"{arithmetic} {name}: relative error {mp.nstr(error, 2)}")
                for coefficients in lists:
                    print("   ", ", ".join(map(show, coefficients)))
