"""The release builds that the comparisons run."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def built(name: str) -> Path:
    """The executable `manychain` or `peer_support`. A variable of that name, in capitals, gives a prebuilt one."""
    if prebuilt := os.environ.get(name.upper()):
        return Path(prebuilt)
    command = ["cargo", "build", "--release", "--bins", "--example", "peer_support", "--message-format", "json"]
    lines = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    paths = (Path(path) for line in lines if (path := json.loads(line).get("executable")))
    return next(path for path in paths if path.stem == name)
