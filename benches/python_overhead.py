"""Times the Python package against the command, on a small fit and on a million rows.

    python benches/python_overhead.py target/release/manychain

Each side reads a CSV file, compiles, samples and summarises with the same seed, so both do the same work. The package
is timed as a notebook uses it, already imported; its import is given apart. The exit status is 1 if it adds over 5%.
"""

import argparse
import logging
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

import manychain

PROGRAM = """
data { int N, K, G; matrix[N, K] X; array[N] int<lower=1, upper=G> group; vector[N] y; }
parameters { vector[G] a; vector[K] b; real<lower=0> sigma; }
model {
  a ~ normal(0, 5);
  b ~ normal(0, 5);
  sigma ~ exponential(1);
  y ~ normal(a[group] + X * b, sigma);
}
"""
ALLOWED = 0.05


def simulate(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(rows, 5)), columns=list("ABCDE"))
    group = random.integers(3, size=rows)
    y = frame.sum(axis=1) + group + random.normal(size=rows)
    return frame.assign(group=np.array(["low", "mid", "high"])[group], y=y).round(6)


def medians(tasks: dict[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """The tasks take turns, so that a busy spell slows them alike. The first turn warms the caches."""
    seconds: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(repeats + 1):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def compare(command: str, device: Literal["cpu", "gpu"], folder: Path, rows: int, repeats: int) -> bool:
    frame, table, program = simulate(rows), folder / "table.csv", folder / "model.stan"
    frame.to_csv(table, index=False)
    program.write_text(PROGRAM)
    flags = f"--bind X=A..E --seed 1 --device {device} --format csv".split()
    line = [command, "sample", str(program), "--data", str(table), *flags]

    def fit(data: Path | pd.DataFrame) -> object:
        return manychain.sample(program, data, bind={"X": "A..E"}, seed=1, device=device, progress=False).summary()

    tasks: dict[str, Callable[[], object]] = {
        "the command": lambda: subprocess.run(line, check=True, capture_output=True),
        "Python, from the file": lambda: fit(table),
        "Python, from a frame": lambda: fit(frame),
    }
    seconds = medians(tasks, repeats)
    for name, taken in seconds.items():
        print(f"{rows:>9,} rows  {name:<22} {taken:8.4f} s  {taken / seconds['the command'] - 1:+7.1%}")
    return max(seconds.values()) < (1 + ALLOWED) * seconds["the command"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", help="a release build of the manychain binary")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    arguments = parser.parse_args()
    logging.getLogger("manychain").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        sizes = [(150, 50), (1_000_000, 5)]
        passed = [compare(arguments.command, arguments.device, Path(folder), *size) for size in sizes]
    code = "import manychain, pandas"
    start = medians({code: lambda: subprocess.run([sys.executable, "-c", code], check=True)}, 3)[code]
    print(f"Starting Python and importing manychain and pandas takes {start:.2f} s, once.")
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
