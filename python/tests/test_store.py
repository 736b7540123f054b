"""Saved and exported runs, opened by the real ArviZ and CmdStanPy."""

import io
import json
import subprocess
import warnings

import arviz
import cmdstanpy
import numpy as np
import pandas as pd
import pytest

PROGRAM = """
data { int N, G; array[N] int<lower=1, upper=G> group; vector[N] x, y; }
parameters { real slope; vector[G] a; }
model { y ~ normal(a[group] + slope * x, 1); }
generated quantities {
  matrix[G, 3] line = rep_matrix(a, 3) + rep_matrix(slope * [0, 1, 2], G);
  int draw = poisson_rng(3);
  real A = negative_infinity();
  array[2] tuple(int, vector[2]) pairs = {(1, a), (2, 2 * a)};
  vector[0] none;
}
"""
TABLE = "group,x,y\nControl,5,5\nControl,6,6.5\nControl,7,7\nDrüg,5,7\nDrüg,6,8\nDrüg,7,9.5\n"


def run(folder, arguments):
    done = subprocess.run(["manychain", *arguments.split()], cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def sample(folder, flags):
    (folder / "model.stan").write_text(PROGRAM)
    (folder / "data.csv").write_text(TABLE, encoding="utf-8")
    return json.loads(run(folder, f"sample model.stan --data data.csv --device cpu --seed 7 --format json {flags}"))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    result = sample(folder, "--hdi 0.9 --log-lik --replicates --output run")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return folder, result, arviz.from_zarr(folder / "run").load()


def test_arviz_finds_the_draws_under_their_labels(saved):
    _, result, tree = saved
    line = tree.posterior["line"]
    assert line.dims == ("chain", "draw", "G", "line_dim_1")
    assert line.shape[:2] == (result["chains"], result["draws"])
    assert float(line.sel(G="Drüg", line_dim_1=3).mean()) == pytest.approx(result["variables"]["line[2,3]"]["mean"])
    assert tree.posterior["draw__"].dtype == np.int64
    assert tree.posterior["none"].size == 0

    table = arviz.summary(tree, var_names=["a", "slope"], round_to="none")
    assert table.loc["a[Control]", "sd"] == pytest.approx(result["variables"]["a[1]"]["sd"], rel=1e-3)
    ours = result["variables"]["slope"]["hdi"]
    assert arviz.hdi(tree, var_names="slope", prob=0.9)["slope"].values.tolist() == [ours["low"], ours["high"]]


def test_arviz_finds_how_the_run_went_and_what_it_was_of(saved):
    _, result, tree = saved
    statistics = tree.sample_stats
    assert int(statistics["diverging"].sum()) == result["divergences"]
    assert float(statistics["acceptance_rate"].mean()) == pytest.approx(result["acceptance"])
    superchains = statistics["superchain"].values
    assert len(set(superchains)) == 16
    assert 1 < float(arviz.rhat_nested(tree, var_names="slope", superchain_ids=superchains)["slope"]) < 1.01
    assert tree.observed_data["y"].values.tolist() == [5, 6.5, 7, 7, 8, 9.5]
    assert tree.constant_data["group"].values.tolist() == [1, 1, 1, 2, 2, 2]
    assert (tree.attrs["program"], tree.attrs["seed"], tree.attrs["format_version"]) == (PROGRAM, 7, 1)
    assert json.loads(tree.attrs["settings"])["device"] == "cpu" == tree.attrs["device"][:3]


def test_arviz_cross_validates_and_checks_predictions(saved):
    tree = saved[2]
    assert tree.log_likelihood["y"].dims == tree.posterior_predictive["y"].dims == ("chain", "draw", "N")
    fitted = tree.posterior["a"].values[..., [0, 0, 0, 1, 1, 1]] + np.multiply.outer(
        tree.posterior["slope"].values, [5, 6, 7] * 2
    )
    exact = -0.5 * (tree.observed_data["y"].values - fitted) ** 2 - 0.5 * np.log(2 * np.pi)
    assert np.allclose(tree.log_likelihood["y"], exact)
    with warnings.catch_warnings(action="ignore"):
        assert arviz.loo(tree).n_data_points == 6


def test_a_part_keeps_its_indexes(saved, tmp_path):
    sample(tmp_path, "--variables line[2,1],line[2,3] --output run")
    part = arviz.from_zarr(tmp_path / "run").posterior
    assert list(part.data_vars) == ["line"]
    assert (part["line_dim_0"].values.tolist(), part["line_dim_1"].values.tolist()) == (["Drüg"], [1, 3])
    assert np.array_equal(part["line"][:, :, 0], saved[2].posterior["line"][:, :, 1, [0, 2]])


def test_cmdstanpy_opens_the_export(saved):
    folder, result, tree = saved
    run(folder, "export run --stan-csv stan")
    fit = cmdstanpy.from_output_files(folder / "stan")
    assert (fit.chains, fit.num_draws_sampling) == (result["chains"], result["draws"])
    assert np.array_equal(fit.stan_variable("line"), tree.posterior["line"].values.reshape(-1, 2, 3))
    assert np.array_equal(fit.method_variables()["lp__"].T, tree.sample_stats["lp"])
    assert np.all(fit.stan_variable("A") == -np.inf)
    number, doubled = fit.stan_variable("pairs")[-1, 1]
    assert (number, doubled.tolist()) == (2, (2 * tree.posterior["a"][-1, -1]).values.tolist())
    assert fit.max_treedepths.sum() == 0


def test_the_tidy_csv_is_the_same_draws(saved):
    folder, _, tree = saved
    frame = pd.read_csv(io.StringIO(run(folder, "export run")))
    assert frame[".draw"].tolist() == list(range(1, len(frame) + 1))
    assert np.array_equal(
        frame.pivot(index=".chain", columns=".iteration")["line[1,2]"], tree.posterior["line"][..., 0, 1]
    )
    assert (frame["draw"].dtype, frame["A"].max()) == (np.int64, -np.inf)
