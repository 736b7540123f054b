"""One fit by NumPyro's NUTS with vectorised chains, as a peer in a race."""

import time

import jax
import numpy as np
from numpyro.infer.hmc import hmc

import handover
import jax_models
from jax_models import Array

given = handover.settings()
model = jax_models.load(given)
start, move = hmc(lambda position: -model.log_density(position), algo="NUTS")


def first_state(position: Array, key: Array) -> Array:
    return start(position, given["warmup"], dense_mass=given["dense"], rng_key=key)


# NumPyro's own driver compiles warm-up and sampling apart. One compiled iteration serves for both.
iterate = jax.jit(jax.vmap(move))
keys = jax.random.split(jax.random.key(given["seed"]), given["chains"])
states = jax.jit(jax.vmap(first_state))(model.starts(given["chains"], given["seed"]), keys)
for _ in range(given["warmup"]):
    states = iterate(states)
jax.block_until_ready(states)

began, positions = time.perf_counter(), []
for _ in range(given["draws"]):
    states = iterate(states)
    positions.append(states.z)
stacked = np.stack(positions, axis=1)
sampling = time.perf_counter() - began
handover.finish(model.names, model.draws(stacked), sampling)
