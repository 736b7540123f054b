"""Times a bare leapfrog loop in JAX. It reads its settings as JSON, and prints a step's seconds and some densities."""

import json
import sys
import timeit

import jax
import jax.numpy as jnp

import jax_models
from jax_models import Array

STEP_SIZE = 1e-7

given = json.load(sys.stdin)
model = jax_models.load(given)
gradients = jax.vmap(jax.grad(model.log_density), in_axes=given["chain_axis"], out_axes=given["chain_axis"])


def leap(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
    positions = state[0] + STEP_SIZE * state[1]
    return positions, state[1] + STEP_SIZE * gradients(positions)


def step_seconds(trajectory_seconds: float) -> float:
    """A loop of a known length needs no word from the device between steps, so it is compiled again for its length."""
    starts = jnp.moveaxis(model.starts(given["chains"], 1), 0, given["chain_axis"])

    def timed(steps: int) -> float:
        trajectory = jax.jit(lambda positions: jax.lax.fori_loop(0, steps, leap, (positions, positions)))
        times = timeit.repeat(lambda: jax.block_until_ready(trajectory(starts)), number=1, repeat=4)
        return min(times) / steps

    return timed(max(8, round(trajectory_seconds / timed(8))))


with jax.default_matmul_precision("highest"):
    values, slopes = jax.jit(jax.vmap(jax.value_and_grad(model.log_density)))(jnp.array(given["points"]))
seconds = step_seconds(given["trajectory_seconds"])
print(json.dumps({"seconds": seconds, "log_densities": values.tolist(), "gradients": slopes.tolist()}))
