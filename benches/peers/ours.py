"""A cold fit by the manychain command."""

import json
import subprocess
import time
from dataclasses import dataclass

from answers import Answer
from cases import Case
from tools import built

UNTRUSTED = 3


@dataclass(frozen=True)
class Fit:
    seconds: float
    converged: bool
    answer: Answer


def fit(case: Case, *flags: str) -> Fit:
    """The time runs from the start of the process to its end, so it includes the summary of every variable."""
    command = [str(built("manychain")), "sample", str(case.program), "--data", str(case.data), "--format", "json"]
    start = time.perf_counter()
    done = subprocess.run([*command, *flags], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode not in (0, UNTRUSTED):
        raise RuntimeError(done.stderr)
    result = json.loads(done.stdout)
    figures = {name: figures for name, figures in result["variables"].items() if case.is_parameter(name)}
    return Fit(seconds, result["converged"], Answer(figures))
