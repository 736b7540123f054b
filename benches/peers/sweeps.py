"""Sweeps over a prior's scale, against a loop of stanli fits on the same cores."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import race
import table
from answers import Answer
from cases import Case
from race import Form
from tools import CORES, built

ESS = 4000
# For each case: its number of settings, and the edits that give its program a scale to vary.
SWEPT: dict[str, tuple[int, dict[str, str]]] = {
    "collinear": (256, {}),
    "logistic_1k": (32, {"data {": "data {\n  real coef_scale;", "std_normal()": "normal(0, coef_scale)"}),
}


def edited(case: Case) -> Case:
    """Both sides fit the same program, which has no generated quantities."""
    text = case.program.read_text().partition("generated quantities")[0]
    for old, new in SWEPT[case.name][1].items():
        text = text.replace(old, new)
    program, data = case.program.with_name("swept.stan"), case.program.with_name("swept.json")
    program.write_text(text)
    data.write_text(json.dumps(json.loads(case.data.read_text()) | {"coef_scale": 1.0}))
    return replace(case, program=program, data=data)


def sweep(case: Case, device: str, seed: int) -> tuple[float, list[Any]]:
    """The seconds of a cold process, and its settings."""
    command = [str(built("manychain")), "sweep", str(case.program), "--data", str(case.data), "--format", "json"]
    command += ["--vary", f"coef_scale=log:0.01:10:{SWEPT[case.name][0]}", "--variables", ",".join(case.parameters)]
    command += ["--ess", str(ESS), "--device", device, "--seed", str(seed)]
    start = time.perf_counter()
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE)
    return time.perf_counter() - start, json.loads(done.stdout)["settings"]


def loop(case: Case, settings: list[Any], metric: str, seed: int) -> float | None:
    """The seconds that stanli would take if it could stop each fit at just the ESS, unless its answers are wrong."""
    values = [setting["values"]["coef_scale"] for setting in settings]
    sample = {"warmup": 500, "samples": 2000, "metric": metric, "seed": seed}
    given = {"name": "coef_scale", "values": values, "cores": CORES, "sample": sample}
    lap = race.run(case, Form(metric, "run_stanli_loop.py", given))
    assert lap is not None
    ours = [{f"{name}[{at}]": it for name, it in setting["variables"].items()} for at, setting in enumerate(settings)]
    if fault := lap.answer.fault(Answer({name: it for figures in ours for name, it in figures.items()})):
        print(f"{case.name}: stanli, {metric}: left out, as {fault}", file=sys.stderr)
        return None
    shortfall = statistics.mean(ESS / Answer({name: lap.answer.figures[name] for name in it}).ess for it in ours)
    return lap.seconds + lap.sampling_seconds * (shortfall - 1)


def has_card() -> bool:
    done = subprocess.run([str(built("manychain")), "devices", "--format", "json"], check=True, stdout=subprocess.PIPE)
    return any(it["kind"] == "gpu" and it["class"] != "software" for it in json.loads(done.stdout)["devices"])


def against_a_loop(cases: Iterable[Case], seed: int) -> None:
    """Cold processes, to 4,000 effective draws of the worst parameter in each setting."""
    table.heading("Case", "Settings", "CPU, s", "stanli, s", "Ratio", "Its metric", "GPU, s")
    for case in (edited(case) for case in cases if case.name in SWEPT):
        seconds, settings = sweep(case, "cpu", seed)
        laps = ((loop(case, settings, metric, seed), metric) for metric in ("diag_e", "dense_e"))
        peer, metric = min((lap, metric) for lap, metric in laps if lap is not None)
        on_card = sweep(case, "gpu", seed)[0] if has_card() else "no card"
        table.row(case.name, len(settings), seconds, peer, peer / seconds, metric, on_card)
