"""The suite's log densities in JAX, on Stan's unconstrained scale and in Stan's order, up to a constant.

Where a model can be spelled in several ways, each is here, and a race keeps the fastest.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Array = Any
Data = dict[str, Array]


@dataclass(frozen=True)
class Parameter:
    name: str
    size: int | None = None
    lower: float | None = None
    upper: float | None = None

    def constrain(self, free: Array) -> tuple[Array, Array]:
        """The value, and the logarithm of the Jacobian."""
        if self.lower is None:
            return free, 0.0
        if self.upper is None:
            return self.lower + jnp.exp(free), free.sum()
        share = jax.nn.sigmoid(free)
        return self.lower + (self.upper - self.lower) * share, (free - 2 * jax.nn.softplus(free)).sum()


@dataclass(frozen=True)
class Model:
    parameters: list[Parameter]
    # It takes the parameters' values, in order.
    density: Callable[..., Array]

    @property
    def names(self) -> list[str]:
        def elements(parameter: Parameter) -> list[str]:
            if parameter.size is None:
                return [parameter.name]
            return [f"{parameter.name}[{index + 1}]" for index in range(parameter.size)]

        return [name for parameter in self.parameters for name in elements(parameter)]

    def split(self, position: Array) -> tuple[list[Array], Array]:
        values, jacobian, start = [], 0.0, 0
        for parameter in self.parameters:
            free = position[start] if parameter.size is None else position[start : start + parameter.size]
            value, term = parameter.constrain(free)
            values.append(value)
            jacobian, start = jacobian + term, start + free.size
        return values, jacobian

    def log_density(self, position: Array) -> Array:
        values, jacobian = self.split(position)
        return self.density(*values) + jacobian

    def draws(self, positions: Array) -> np.ndarray:
        """The axes are chain, iteration and coordinate."""
        constrain = jax.vmap(jax.vmap(lambda position: jnp.hstack(self.split(position)[0])))
        return np.asarray(jax.jit(constrain)(positions))

    def starts(self, chains: int, seed: int) -> Array:
        """Nearer to zero than Stan's and ours, since a fixed warm-up does not always bring the farthest chains in."""
        return jax.random.uniform(jax.random.key(seed), (chains, len(self.names)), minval=-0.5, maxval=0.5)


def normal(x: Array, mean: Array, sd: Array) -> Array:
    return jnp.sum(-0.5 * ((x - mean) / sd) ** 2 - jnp.log(sd))


def lognormal(x: Array, sd: float) -> Array:
    return normal(jnp.log(x), 0, sd) - jnp.log(x).sum()


def binomial_logit(successes: Array, trials: Array, log_odds: Array) -> Array:
    return jnp.sum(successes * log_odds - trials * jax.nn.softplus(log_odds))


def picker(indexes: Array, size: int, spelling: str) -> Callable[[Array], Array]:
    """A function that gives `values[indexes]`, with Stan's indexes."""
    if spelling == "one-hot":
        # It is made inside the compiled function, since so large a constant is slow to compile.
        return lambda values: jax.nn.one_hot(jax.lax.optimization_barrier(indexes) - 1, size) @ values
    return lambda values: values[indexes - 1]


def recur(first: Array, factor: Array, terms: Array, spelling: str) -> Array:
    """The sequence from `first` in which each is `factor` times the last, plus a term."""
    terms = jnp.hstack([first, terms])
    if spelling == "associative scan":
        factors = jnp.full_like(terms, factor)
        return jax.lax.associative_scan(lambda a, b: (a[0] * b[0], a[1] * b[0] + b[1]), (factors, terms))[1]
    return jax.lax.scan(lambda last, term: (factor * last + term,) * 2, 0.0 * first, terms, unroll=8)[1]


def parallel_lines(data: Data, spelling: str) -> Model:
    pick = picker(data["group"], data["G"], spelling)

    def density(slope: Array, intercepts: Array, sigma: Array) -> Array:
        prior = normal(slope, 0, data["slope_scale"]) + normal(intercepts, 0, data["intercept_scale"])
        prior += normal(sigma, 0, data["sigma_scale"])
        return prior + normal(data["y"], pick(intercepts) + slope * data["x"], sigma)

    return Model([Parameter("slope"), Parameter("intercepts", data["G"]), Parameter("sigma", lower=0)], density)


def collinear(data: Data, spelling: str) -> Model:
    def density(intercept: Array, coef: Array, sigma2: Array) -> Array:
        prior = normal(intercept, 0, data["intercept_scale"]) + normal(coef, 0, data["coef_scale"])
        prior += normal(sigma2, 0, data["sigma2_scale"])
        return prior + normal(data["y"], intercept + data["X"] @ coef, jnp.sqrt(sigma2))

    return Model([Parameter("intercept"), Parameter("coef", data["K"]), Parameter("sigma2", lower=0)], density)


def logistic(data: Data, spelling: str) -> Model:
    def density(beta: Array) -> Array:
        return normal(beta, 0, 1) + binomial_logit(data["y"], 1, data["X"] @ beta)

    return Model([Parameter("beta", data["K"])], density)


def varying_intercepts(data: Data, spelling: str) -> Model:
    pick = picker(data["group"], data["J"], spelling)

    def density(mu: Array, tau: Array, slope: Array, sigma: Array, z: Array) -> Array:
        prior = normal(mu, 0, 1) + lognormal(tau, 1) + normal(slope, 0, 1) + lognormal(sigma, 1) + normal(z, 0, 1)
        return prior + normal(data["y"], pick(mu + tau * z) + slope * data["x"], sigma)

    scalars = [Parameter("mu"), Parameter("tau", lower=0), Parameter("slope"), Parameter("sigma", lower=0)]
    return Model([*scalars, Parameter("z", data["J"])], density)


def item_response(data: Data, spelling: str) -> Model:
    people, items = data["P"], data["I"]
    by_person, by_item = picker(data["person"], people, spelling), picker(data["item"], items, spelling)
    cells = jnp.zeros((people, items)).at[data["person"] - 1, data["item"] - 1]
    successes, trials = cells.add(data["correct"]), cells.add(1)

    def density(ability: Array, difficulty: Array, discrimination: Array) -> Array:
        prior = normal(ability, 0, 1) + normal(difficulty, 0, 2) + lognormal(discrimination, 0.5)
        if spelling == "table":
            return prior + binomial_logit(successes, trials, discrimination * (ability[:, None] - difficulty))
        log_odds = by_item(discrimination) * (by_person(ability) - by_item(difficulty))
        return prior + binomial_logit(data["correct"], 1, log_odds)

    parameters = [Parameter("ability", people), Parameter("difficulty", items)]
    return Model([*parameters, Parameter("discrimination", items, lower=0)], density)


def garch(data: Data, spelling: str) -> Model:
    def density(mu: Array, omega: Array, shock: Array, memory: Array) -> Array:
        variances = recur(1.0, memory, omega + shock * (data["y"][:-1] - mu) ** 2, spelling)
        prior = normal(mu, 0, 1) + lognormal(omega, 1) + jnp.log(shock * (1 - shock) * memory * (1 - memory))
        return prior + normal(data["y"], mu, jnp.sqrt(variances))

    shares = [Parameter(name, lower=0, upper=1) for name in ("shock", "memory")]
    return Model([Parameter("mu"), Parameter("omega", lower=0), *shares], density)


def volatility(data: Data, spelling: str) -> Model:
    def density(level: Array, persistence: Array, spread: Array, innovation: Array) -> Array:
        first = spread * innovation[0] / jnp.sqrt(1 - persistence**2)
        log_variances = level + recur(first, persistence, spread * innovation[1:], spelling)
        prior = normal(level, 0, 5) + normal(spread, 0, 1) + normal(innovation, 0, 1)
        return prior - 0.5 * jnp.sum(log_variances + data["y"] ** 2 * jnp.exp(-log_variances))

    scalars = [Parameter("level"), Parameter("persistence", lower=-1, upper=1), Parameter("spread", lower=0)]
    return Model([*scalars, Parameter("innovation", data["T"])], density)


MODELS = [parallel_lines, collinear, logistic, varying_intercepts, item_response, garch, volatility]


def load(settings: dict[str, Any]) -> Model:
    """The model of the case and the spelling that a race's settings name."""
    if jax.default_backend() == "cpu" and not settings["rehearsal"]:
        raise SystemExit("JAX sees no GPU")
    values = json.loads(Path(settings["data"]).read_text())
    data = {name: jnp.asarray(np.array(value)) if isinstance(value, list) else value for name, value in values.items()}
    model = next(model for model in MODELS if settings["case"].startswith(model.__name__))
    return model(data, settings["spelling"])
