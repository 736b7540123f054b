"""A peer's side of a race. It imports little, since the peer is timed from the start of its process."""

import json
import sys
import time
from typing import Any

import numpy as np


def settings() -> Any:
    return json.loads(sys.argv[1])


def finish(names: list[str], draws: np.ndarray, sampling_seconds: float) -> None:
    """Stops the clock. The axes of `draws` are chain, iteration and name, and the names are Stan's (`beta[1]`)."""
    np.savez(settings()["result"], finished=time.time(), names=names, draws=draws, sampling_seconds=sampling_seconds)
