"""A small model and its table, which most of the tests fit."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest

PROGRAM = """
data {
  int N, K, G;
  array[N] int<lower=1, upper=G> group;
  matrix[N, K] X;
  vector[N] y;
  real scale;
}
parameters {
  vector[G] a;
  vector[K] b;
}
model {
  a ~ normal(0, scale);
  b ~ normal(0, scale);
  y ~ normal(a[group] + X * b, 1);
}
generated quantities {
  matrix[G, K] ab = a * b';
  int ordered_a = a[1] < a[2];
}
"""


class Case:
    """A normal linear model, whose posterior is known exactly."""

    def __init__(self, folder):
        random = np.random.default_rng(1)
        self.frame = pd.DataFrame({"group": ["low", "high", "mid"] * 8, "u": random.normal(size=24)})
        self.frame["v"] = random.normal(size=24)
        self.frame["y"] = self.frame["u"] + 2 * (self.frame["group"] == "high") + random.normal(size=24)
        self.text, self.program, self.table = PROGRAM, folder / "model.stan", folder / "table.csv"
        self.program.write_text(PROGRAM)
        self.frame.to_csv(self.table, index=False)
        self.design = np.column_stack([pd.get_dummies(self.frame["group"]), self.frame[["u", "v"]]]).astype(float)
        self.keywords = {"bind": {"X": ["u", "v"]}, "seed": 1, "device": "cpu", "ess": 1000}

    def data(self, scale=2):
        return [self.frame, {"scale": scale}]

    def posterior(self, scale=2):
        """The mean and the covariance of `a` and `b`."""
        covariance = np.linalg.inv(self.design.T @ self.design + np.eye(5) / scale**2)
        return covariance @ self.design.T @ self.frame["y"].to_numpy(), covariance

    def command(self, name, *more):
        """The command's JSON for the same fit."""
        flags = ["--bind=X=u,v", "--set=scale=2", "--seed=1", "--device=cpu", "--ess=1000", "--format=json"]
        line = ["manychain", name, self.program, "--data", self.table, *flags, *more]
        return json.loads(subprocess.run(line, capture_output=True, check=True, timeout=300).stdout)


@pytest.fixture(scope="session")
def case(tmp_path_factory):
    return Case(tmp_path_factory.mktemp("case"))
