#!/usr/bin/env python3
"""Compares `manychain density` with Stan's log density and gradient on the programs that generate.R wrote.

Stan's numbers come from stanli (`pip install stanli`). Exits 0 when every program matches.
"""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import stanli

TOLERANCE = {"cpu": 1e-8, "gpu": 2e-3}
RADII = (0.2, 0.5, 1.0)
TRIES = 100
STEP = 1e-3


class Mismatch(Exception):
    """Why a program does not match."""


@dataclass(frozen=True)
class Density:
    log_density: float
    gradient: list[float]


def stan_density(model: stanli.Model, radius: float, draws: random.Random) -> tuple[list[float], Density]:
    """A random point at which Stan's answer is finite, and that answer."""
    for _ in range(TRIES):
        # Multiples of 2^-20 are exact in f32, so every device sees the same point.
        point = [round(draws.uniform(-radius, radius) * 2**20) / 2**20 for _ in range(model.n_unconstrained)]
        try:
            log_density, gradient = model.log_prob_grad(point)
        except RuntimeError:
            continue
        if all(map(math.isfinite, [log_density, *gradient])):
            return point, Density(log_density, [float(slope) for slope in gradient])
    raise Mismatch("Stan has no finite point")


def our_densities(command: str, program: Path, device: str, points: list[list[float]]) -> list[Density]:
    with tempfile.TemporaryDirectory() as folder:
        at = Path(folder, "points.json")
        at.write_text(json.dumps(points))
        words = ["density", str(program), "--data", str(program.with_suffix(".json")), "--at", str(at)]
        words += ["--device", device, "--format", "json"]
        done = subprocess.run([command, *words], capture_output=True, text=True, check=False)
    answers = json.loads(done.stdout)["points"] if done.returncode == 0 else []
    if not answers or any(answer["log_density"] is None for answer in answers):
        raise Mismatch(f"exit {done.returncode}: {' '.join(done.stderr.split())[:300]}")
    return [Density(answer["log_density"], answer["gradient"]) for answer in answers]


def differenced_slope(model: stanli.Model, point: list[float], index: int) -> float:
    """A slope of Stan's log density by central differences of the fourth order."""

    def rise(step: float) -> float:
        ends = [model.log_prob_grad([*point[:index], point[index] + by, *point[index + 1 :]]) for by in (step, -step)]
        return float(ends[0][0] - ends[1][0])

    return (8 * rise(STEP) - rise(2 * STEP)) / (12 * STEP)


def compare(command: str, program: Path, device: str) -> str:
    """Raises a Mismatch, or says how close the match is."""
    try:
        model = stanli.Model(stan_file=str(program), data=str(program.with_suffix(".json")))
    except RuntimeError as error:
        raise Mismatch(f"Stan cannot load it: {error}") from None
    draws = random.Random(program.stem)
    points, stans = zip(*(stan_density(model, radius, draws) for radius in RADII), strict=True)
    ours = our_densities(command, program, device, list(points))
    errors: dict[str, float] = {}
    remark = ""
    for radius, point, our, stan in zip(RADII, points, ours, stans, strict=True):
        # The log densities may differ by a constant.
        rise = (our.log_density - ours[0].log_density) - (stan.log_density - stans[0].log_density)
        scale = 1 + max(abs(stan.log_density), abs(stans[0].log_density))
        errors[f"the log density at radius {radius}"] = abs(rise) / scale
        floor = 1 + 0.01 * max(map(abs, stan.gradient))
        for index, (slope, true) in enumerate(zip(our.gradient, stan.gradient, strict=True)):
            gap = abs(slope - true) / (floor + abs(true))
            if gap > TOLERANCE[device]:
                # Stan only approximates some derivatives, such as those of normal_lcdf and gamma_lcdf.
                gap = abs(slope - differenced_slope(model, point, index)) / (floor + abs(true))
                remark = "  (Stan's gradient differs from the slope of its own log density, which matches)"
            errors[f"slope {index + 1} at radius {radius}"] = gap
    worst = max(errors, key=errors.__getitem__)
    if errors[worst] > TOLERANCE[device]:
        raise Mismatch(f"{worst} is off by {errors[worst]:.2g}")
    return f"{errors[worst]:.0e}{remark}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what generate.R wrote")
    parser.add_argument("--device", choices=list(TOLERANCE), default="cpu")
    parser.add_argument("--command", default="target/release/manychain")
    parser.add_argument("--only", default="", help="compare the programs whose name contains this")
    arguments = parser.parse_args()
    programs = sorted(arguments.folder.glob(f"*{arguments.only}*.stan" if arguments.only else "*.stan"))
    if not programs:
        parser.error("no program was selected")
    matched = 0
    for program in programs:
        try:
            verdict = f"ok    {compare(arguments.command, program, arguments.device)}"
            matched += 1
        except Mismatch as mismatch:
            verdict = f"MISS  {mismatch}"
        print(f"{program.stem:34} {verdict}", flush=True)
    print(f"{matched} of {len(programs)} match")
    return 0 if matched == len(programs) else 1


if __name__ == "__main__":
    sys.exit(main())
