"""Times manychain beside its peers, in one run. docs/performance.md says what each comparison needs."""

import argparse
import tempfile
from pathlib import Path

import cases
import cpu
import gpu
import sweeps

parser = argparse.ArgumentParser(prog="python benches/peers", description=__doc__)
parser.add_argument("comparison", choices=["cpu", "defaults", "gpu", "sweep"])
parser.add_argument("words", nargs="*", help="run only the cases whose names hold one of these")
parser.add_argument("--seed", type=int, default=1, help="of the data and of the samplers")
parser.add_argument("--data", type=Path, help="a folder of CASE.json files to use in place of simulated data")
parser.add_argument("--posteriordb", type=Path, help="a checkout of it, to use in place of the suite")
parser.add_argument("--rehearse", action="store_true", help="try the gpu comparison out, small and on any adapter")
arguments = parser.parse_args()
effort = gpu.REHEARSAL if arguments.rehearse else gpu.Effort()
if arguments.comparison == "sweep":
    arguments.words = arguments.words or list(sweeps.SWEPT)

with tempfile.TemporaryDirectory() as folder:
    if arguments.posteriordb:
        chosen = cases.posteriordb(arguments.posteriordb, Path(folder), arguments.words)
    else:
        chosen = cases.suite(Path(folder), arguments.words, arguments.seed, arguments.data)
    comparisons = {"cpu": cpu.to_target, "defaults": cpu.by_default, "sweep": sweeps.against_a_loop}
    comparisons["gpu"] = lambda cases, seed: gpu.compare(cases, seed, effort)
    comparisons[arguments.comparison](chosen, arguments.seed)
