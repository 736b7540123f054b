"""The comparisons on a GPU. This process leaves the card alone: each fit and each loop is a process of its own."""

import itertools
import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import ours
import race
import table
from cases import Case
from cpu import ESS, MOST_DENSE
from race import Form
from tools import built

WORKED_CASES = ("parallel_lines", "collinear")
SPELLINGS = {
    "parallel_lines": ["one-hot", "gather"],
    "varying_intercepts": ["one-hot", "gather"],
    "item_response": ["table", "one-hot", "gather"],
    "garch": ["associative scan", "scan"],
    "volatility": ["associative scan", "scan"],
}
# The share of a log density, or of a gradient's length, by which JAX's in f32 may differ from ours in f64.
DENSITY_LIMIT = 1e-3
# Of all of a peer's chains together, so that its draws fit in memory.
MOST_COORDINATES = 1_000_000


@dataclass(frozen=True)
class Effort:
    """How much work the comparisons do."""

    chains: int = 4096
    peer_chains: tuple[int, ...] = (256, 1024, 64)
    warmup: int = 400
    # Fewer would fail R-hat on the models that mix slowly.
    draws: int = 400
    ess: int = ESS
    rows: int = 1_000_000
    trajectory_seconds: float = 0.25
    rehearsal: bool = False


REHEARSAL = Effort(32, (16,), warmup=300, draws=200, ess=400, rows=2000, trajectory_seconds=0.01, rehearsal=True)


def compare(cases: Iterable[Case], seed: int, effort: Effort) -> None:
    """Prints a table for each of the GPU's targets."""
    # JAX compiles afresh in each process, so the graphics driver must too.
    os.environ.update({"__GL_SHADER_DISK_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"})
    adapters = [device for device in answer("manychain", "devices")["devices"] if device["kind"] == "gpu"]
    adapter = next((device for device in adapters if not device["fault"]), None)
    if adapter is None or (adapter["class"] == "software" and not effort.rehearsal):
        raise SystemExit("There is no usable GPU. With a software adapter, --rehearse tries the scripts out.")
    print(f"{'A rehearsal, whose times mean nothing,' if effort.rehearsal else 'Measured'} on {adapter['name']}.")
    chosen = list(cases)
    spellings = leapfrog(chosen, effort)
    worked([case for case in chosen if case.name in WORKED_CASES], seed)
    scale(effort)
    to_target(chosen, spellings, seed, effort)


def answer(program: str, *arguments: object) -> Any:
    """The JSON that one of our programs prints. A fit that fails its diagnostics still prints it."""
    command = [str(built(program)), *map(str, arguments), *(["--format", "json"] if program == "manychain" else [])]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    if done.returncode != ours.UNTRUSTED:
        done.check_returncode()
    return json.loads(done.stdout)


def leapfrog(cases: list[Case], effort: Effort) -> dict[str, str]:
    """A step of all chains, compilation aside, against JAX's best. Gives the spelling that was fastest in each case."""
    table.heading("Case", "manychain, µs", "JAX, µs", "Ratio", "Its form")
    ratios, spellings = [], {}
    for case in cases:
        flags = ("--device", "gpu", "--chains", effort.chains, "--ess", 400, "--seconds", 8)
        rate = answer("manychain", "bench", case.program, "--data", case.data, *flags)["gpu"]["rates"][0]
        seconds = effort.chains / rate["gradients_per_second"]
        theirs, spellings[case.name], layout = min(jax_loops(case, effort))
        ratios.append(theirs / seconds)
        table.row(case.name, 1e6 * seconds, 1e6 * theirs, ratios[-1], f"{spellings[case.name]}, {layout}")
    table.ratios(ratios)
    return spellings


def jax_loops(case: Case, effort: Effort) -> Iterator[tuple[float, str, str]]:
    """The seconds of a step in each spelling and layout. Each must have the density of the Stan program."""
    dimension = answer("manychain", "check", case.program, "--data", case.data)["dimension"]
    points = np.random.default_rng(1).uniform(-0.5, 0.5, (3, dimension)).tolist()
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch) / "points.json").write_text(json.dumps(points))
        exact = answer("manychain", "density", case.program, "--data", case.data, "--at", path)["points"]
    settings = {"case": case.name, "data": str(case.data), "points": points, **vars(effort)}
    layouts = enumerate(["chains first", "chains last"])
    for spelling, (axis, layout) in itertools.product(SPELLINGS.get(case.name, ["plain"]), layouts):
        given = json.dumps(settings | {"spelling": spelling, "chain_axis": axis})
        command = [sys.executable, str(Path(__file__).with_name("run_leapfrog.py"))]
        found = json.loads(subprocess.run(command, input=given, text=True, check=True, stdout=subprocess.PIPE).stdout)
        if not agrees(found, exact):
            raise RuntimeError(f"the density of {case.name} in JAX, as {spelling}, is not the Stan program's")
        print(f"{case.name}: JAX, {spelling}, {layout}: {1e6 * found['seconds']:.1f} µs", file=sys.stderr)
        yield found["seconds"], spelling, layout


def agrees(found: dict[str, Any], exact: list[dict[str, Any]]) -> bool:
    """Log densities may differ by a constant."""
    values, slopes = (np.array([point[key] for point in exact]) for key in ("log_density", "gradient"))
    value_error = np.ptp(np.array(found["log_densities"]) - values) / np.ptp(values)
    slope_error = np.linalg.norm(np.array(found["gradients"]) - slopes) / np.linalg.norm(slopes)
    return bool(max(value_error, slope_error) < DENSITY_LIMIT)


def worked(cases: list[Case], seed: int) -> None:
    """Cold fits with default settings, the driver's start-up included."""
    table.heading("Worked case", "Cold fit, s")
    for case in cases:
        table.row(case.name, converged(case, "--seed", str(seed)).seconds)


def converged(case: Case, *flags: str) -> ours.Fit:
    fit = ours.fit(case, "--device", "gpu", *flags)
    if not fit.converged:
        raise RuntimeError(f"manychain did not converge on {case.name}")
    return fit


def scale(effort: Effort) -> None:
    """A logistic regression with 50 columns, and with a tenth of its rows."""
    table.heading("Rows", "Compiling, s", "Copying data, s", "Kernels, s", "GPU memory, MB", "Step, ms", "Growth")
    first = math.nan
    for rows in (effort.rows // 10, effort.rows):
        found = answer("peer_support", "scale", rows, effort.chains)
        first = found["step"] if math.isnan(first) else first
        times = (found[phase] for phase in ("compiling", "copying", "kernels"))
        table.row(f"{rows:,}", *times, (found["bytes"] or math.nan) / 1e6, 1e3 * found["step"], found["step"] / first)


def forms(spelling: str, dimension: int, seed: int, effort: Effort) -> Iterator[Form]:
    """The likeliest to win come first, since each later one is stopped once it has lost."""
    shared = {"spelling": spelling, "seed": seed, **vars(effort)}
    counts = [chains for chains in effort.peer_chains if chains * dimension <= MOST_COORDINATES]
    for chains, metric in itertools.product(counts, ["diagonal", None]):
        label = f"BlackJAX ChEES, {chains} chains, {metric or 'unit'} metric"
        yield Form(label, "run_blackjax.py", shared | {"chains": chains, "metric": metric})
    for chains, dense in itertools.product(counts, [True, False] if dimension <= MOST_DENSE else [False]):
        label = f"NumPyro NUTS, {chains} chains, {'dense' if dense else 'diagonal'} metric"
        yield Form(label, "run_numpyro.py", shared | {"chains": chains, "dense": dense})


def to_target(cases: list[Case], spellings: dict[str, str], seed: int, effort: Effort) -> None:
    """A cold process to 10,000 effective draws of the worst parameter, against the best peer."""
    table.heading("Case", "manychain, s", "Best peer, s", "Ratio", "Its form")
    ratios = []
    for case in cases:
        fit = converged(case, "--ess", str(effort.ess), "--seed", str(seed))
        tried = forms(spellings[case.name], len(fit.answer.figures), seed, effort)
        seconds, label = race.fastest(case, tried, effort.ess, fit.answer)
        ratios.append(seconds / fit.seconds)
        table.row(case.name, fit.seconds, seconds, ratios[-1], label)
    table.ratios(ratios)
