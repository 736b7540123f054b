"""Running a peer in a cold process, in each of its forms, and keeping the fastest.

A peer is a script that takes a JSON object as its one argument, and calls `handover.finish` once its draws are in
memory. The object holds its form's settings, and `program`, `data`, `case` and `result`.
"""

import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from answers import Answer
from cases import Case

# The time that a peer gets to save its draws, after its limit.
GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class Form:
    label: str
    script: str
    settings: dict[str, object]


@dataclass(frozen=True)
class Lap:
    """One run, from the start of the process to draws in memory."""

    seconds: float
    sampling_seconds: float
    answer: Answer

    def seconds_to(self, ess: float) -> float:
        """A peer cannot stop itself at an ESS, so its time after warm-up is scaled to what that ESS would take."""
        return self.seconds + self.sampling_seconds * (ess / self.answer.ess - 1)


def run(case: Case, form: Form, limit: float = math.inf) -> Lap | None:
    """Gives nothing if the peer takes more than `limit` seconds."""
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch) / "result.npz"
        places = {"program": str(case.program), "data": str(case.data), "case": case.name, "result": str(result)}
        command = [sys.executable, str(Path(__file__).with_name(form.script)), json.dumps(form.settings | places)]
        start = time.time()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as process:
            try:
                process.wait(None if limit == math.inf else limit + GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                return None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode != 0:
            raise RuntimeError(f"{form.label} failed on {case.name}")
        saved = np.load(result)
        kept = [at for at, name in enumerate(saved["names"]) if case.is_parameter(name)]
        answer = Answer.of_draws(saved["names"][kept].tolist(), saved["draws"][:, :, kept])
        return Lap(float(saved["finished"]) - start, float(saved["sampling_seconds"]), answer)


def fastest(case: Case, forms: Iterable[Form], ess: float, ours: Answer) -> tuple[float, str]:
    """The seconds and the label of the form that reaches an ESS soonest with a right answer."""
    best = (math.inf, "none")
    for form in forms:
        lap = run(case, form, limit=best[0])
        if lap is None:
            note = f"stopped after {best[0]:.3g} s"
        elif fault := lap.answer.fault(ours):
            note = f"left out, as {fault}"
        else:
            note = f"{lap.seconds_to(ess):.3g} s, from an ESS of {lap.answer.ess:.0f} in {lap.seconds:.3g} s"
            best = min(best, (lap.seconds_to(ess), form.label))
        print(f"{case.name}: {form.label}: {note}", file=sys.stderr)
    return best
