"""A loop of stanli fits over a data value, as a peer in a race. It parses once, and gives each core its own fits."""

import contextlib
import io
import json
import multiprocessing
import re
from pathlib import Path

import numpy as np
import stanli

import handover

given = handover.settings()
mir = stanli.stan_to_mir(Path(given["program"]).read_text())
data = json.loads(Path(given["data"]).read_text())


def fit(setting: int) -> tuple[list[str], np.ndarray, float]:
    model = stanli.Model(mir=mir, data=data | {given["name"]: given["values"][setting]}, fast_math=True)
    with contextlib.redirect_stdout(io.StringIO()) as progress:
        result = model.sample(**given["sample"], chains=1, refresh=1_000_000)
    sampling = float(re.findall(r"(\S+) seconds \(Sampling\)", progress.getvalue())[0])
    return [f"{name}[{setting}]" for name in result.names], result.draws(), sampling


with multiprocessing.get_context("fork").Pool(given["cores"]) as pool:
    names, draws, seconds = zip(*pool.map(fit, range(len(given["values"])), chunksize=1), strict=True)
handover.finish([name for some in names for name in some], np.concatenate(draws, axis=2), sum(seconds) / given["cores"])
