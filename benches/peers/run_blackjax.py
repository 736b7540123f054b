"""One fit by BlackJAX's ChEES-HMC, as a peer in a race."""

import time

import blackjax
import jax
import numpy as np
import optax
from blackjax.adaptation.base import get_filter_adapt_info_fn

import handover
import jax_models
from jax_models import Array

FIRST_STEP_SIZE = 0.1
# Hoffman, Radul and Sountsov (2021) adapt the trajectory's length by Adam with these.
ADAM = {"learning_rate": 0.025, "b1": 0.0, "b2": 0.95}

given = handover.settings()
model, chains = jax_models.load(given), given["chains"]
warmup_key, sampling_key = jax.random.split(jax.random.key(given["seed"]))
adaptation = blackjax.chees_adaptation(
    model.log_density, chains, mass_matrix_estimation=given["metric"], adaptation_info_fn=get_filter_adapt_info_fn()
)
starts = model.starts(chains, given["seed"])
(states, tuning), _ = adaptation.run(warmup_key, starts, FIRST_STEP_SIZE, optax.adam(**ADAM), given["warmup"])
kernel = blackjax.dhmc(model.log_density, **tuning)


def iterate(states: Array, key: Array) -> tuple[Array, Array]:
    states, _ = jax.vmap(kernel.step)(jax.random.split(key, chains), states)
    return states, states.position


keys = jax.random.split(sampling_key, given["draws"])
sample = jax.jit(lambda states: jax.lax.scan(iterate, states, keys)[1]).lower(states).compile()
jax.block_until_ready(states)
began = time.perf_counter()
positions = np.asarray(sample(states)).swapaxes(0, 1)
sampling = time.perf_counter() - began
handover.finish(model.names, model.draws(positions), sampling)
