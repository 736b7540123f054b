"""Every sampler's draws in the same figures, from manychain's estimators, and the check that all must pass."""

import json
import math
import subprocess
from dataclasses import dataclass

import numpy as np

from tools import built

# Of the worst parameter. A peer's run is short, so this is looser than manychain's own verdict.
RHAT_LIMIT = 1.05
# The joint standard errors by which two samplers' means of one parameter may differ.
MEAN_LIMIT = 5.0


@dataclass(frozen=True)
class Answer:
    """The figures of each parameter's elements, as `manychain sample --format json` names them."""

    figures: dict[str, dict[str, float]]

    @staticmethod
    def of_draws(names: list[str], draws: np.ndarray) -> "Answer":
        """The axes of `draws` are chain, iteration and name."""
        command = [str(built("peer_support")), "summarise", *map(str, draws.shape[:2])]
        numbers = draws.T.astype(np.float64).tobytes()
        lines = subprocess.run(command, input=numbers, check=True, stdout=subprocess.PIPE).stdout.splitlines()
        return Answer(dict(zip(names, map(json.loads, lines), strict=True)))

    def known(self, *keys: str) -> list[float]:
        return [element[key] for element in self.figures.values() for key in keys if element[key] is not None]

    @property
    def ess(self) -> float:
        """The least bulk or tail ESS."""
        return min(self.known("ess_bulk", "ess_tail"), default=0.0)

    def fault(self, other: "Answer") -> str | None:
        """Why this answer is not mixed, or not the same as another."""
        if (rhat := max(self.known("rhat"), default=math.inf)) > RHAT_LIMIT:
            return f"R-hat is {rhat:.2f}"
        for name, theirs in other.figures.items():
            ours = self.figures[name]
            if ours["mcse_mean"] and theirs["mcse_mean"]:
                distance = abs(ours["mean"] - theirs["mean"]) / math.hypot(ours["mcse_mean"], theirs["mcse_mean"])
                if distance > MEAN_LIMIT:
                    return f"the means of {name} are {distance:.1f} standard errors apart"
        return None
