"""Fitting, and what a fit gives."""

import pickle

import arviz as az
import numpy as np
import pytest

import manychain

pytestmark = pytest.mark.filterwarnings("error::manychain.UntrustedWarning")


@pytest.fixture(scope="module")
def fit(case):
    return manychain.sample(case.program, case.data(), **case.keywords)


def test_it_matches_the_exact_posterior(case, fit):
    summary = fit.summary(["a", "b"])
    mean, covariance = case.posterior()
    assert fit.converged
    assert list(summary.index) == ["a[high]", "a[low]", "a[mid]", "b[u]", "b[v]"]
    assert np.all(np.abs(summary["mean"] - mean) < 4 * summary["mcse_mean"])
    np.testing.assert_allclose(summary["sd"], np.sqrt(np.diag(covariance)), rtol=0.1)


def test_it_is_the_command_s_fit(case, fit):
    printed = case.command("sample")
    assert [it["mean"] for it in printed["variables"].values()] == list(fit.summary()["mean"])
    assert (fit.seed, fit.info["chains"], fit.info["device"]) == (1, printed["chains"], printed["device"])


def test_draws_come_first_and_have_the_variable_s_shape(fit):
    chains, draws = fit.info["chains"], fit.info["draws"]
    assert fit.variables == {"a": (3,), "b": (2,), "ab": (3, 2), "ordered_a": ()}
    assert (fit["ab"].shape, fit.by_chain("ab[2]").shape) == ((chains * draws, 3, 2), (chains, draws, 2))
    np.testing.assert_allclose(fit["ab"], fit["a"][:, :, None] * fit["b"][:, None, :])
    np.testing.assert_array_equal(fit["ab[low,v]"], fit["ab"][:, 1, 1])
    np.testing.assert_array_equal(fit.by_chain("a")[1], fit["a"][draws : 2 * draws])
    np.testing.assert_array_equal(fit["ordered_a"], (fit["a[1]"] < fit["a[2]"]).astype(int), strict=True)
    np.testing.assert_allclose(fit.evaluate("b[u] + b[2]"), fit["b"].sum(axis=1))
    assert fit.labels("ab") == [["high", "low", "mid"], ["u", "v"]]
    assert list(dict(fit)) == list(fit.variables)
    with pytest.raises(KeyError, match="did you mean `ordered_a`"):
        fit["orderd_a"]


def test_a_summary_takes_quantiles_intervals_and_expressions(fit):
    summary = fit.summary("b[u]", quantiles=[0.75, 0.25], hdi=0.9, expressions="total = sum(b)")
    assert list(summary.index) == ["b[u]", "total"]
    assert summary.loc["total", "q0.25"] == pytest.approx(np.quantile(fit["b"].sum(axis=1), 0.25))
    assert summary.loc["b[u]", "hdi_low"] < summary.loc["b[u]", "q0.25"]


def test_arviz_gets_labels_and_superchains(case, fit):
    tree = fit.to_arviz(log_lik=True, replicates=True)
    np.testing.assert_array_equal(tree.posterior["a"].sel(G="low"), fit.by_chain("a[low]"))
    np.testing.assert_array_equal(tree.observed_data["y"], case.frame["y"])
    assert tree.posterior_predictive["y"].shape == tree.log_likelihood["y"].shape
    assert np.isfinite(az.loo(tree).elpd)
    nested = az.rhat_nested(tree, var_names=["a"], superchain_ids=tree.sample_stats["superchain"].values)
    assert np.all(np.abs(nested["a"] - 1) < 0.02)


def test_it_saves_loads_and_pickles(fit, tmp_path):
    fit.save(tmp_path / "run")
    for copy in [manychain.load(tmp_path / "run"), pickle.loads(pickle.dumps(fit))]:
        np.testing.assert_array_equal(copy["ab"], fit["ab"])
        assert repr(copy) == repr(fit)
    np.testing.assert_array_equal(az.from_zarr(tmp_path / "run").posterior["b"], fit.by_chain("b"))
    with pytest.raises(manychain.DataError, match="already holds a run"):
        fit.save(tmp_path / "run")
    fit.save(tmp_path / "run", variables="b", overwrite=True)
    assert list(manychain.load(tmp_path / "run")) == ["b"]


def test_it_shows_labels_as_text(case, tmp_path):
    frame = case.frame.replace("low", "<b>low")
    fit = manychain.sample(case.text, [frame, {"scale": 2}], **case.keywords)
    assert "a[<b>low]" in repr(fit) and "passes its checks" in repr(fit)
    report = fit.report(tmp_path / "fit.html")
    assert (tmp_path / "fit.html").read_text() == report.html
    assert all("<svg" in figure for figure in report.figures.values()) and report.figures
    for page in [fit._repr_html_(), report.html, report._repr_html_()]:
        assert "lt;b" in page and "<b>low" not in page


def test_priors_are_drawn_from_replaced_and_weighed(case, fit):
    prior = manychain.prior(case.program, [*case.data(), {"s": 5}], priors="b ~ normal(0, s)", **case.keywords)
    np.testing.assert_allclose(prior.summary(["a", "b"])["sd"], [2, 2, 2, 5, 5], rtol=0.1)
    assert "prior_predictive" in prior.to_arviz()
    assert fit.sensitivity().loc["b[u]", "diagnosis"] == "none"


def test_a_model_is_reused_and_gives_densities(case, fit):
    model = manychain.Model(case.program, case.data(), bind={"X": "u..v"})
    np.testing.assert_array_equal(model.sample(seed=1, device="cpu", ess=1000)["b"], fit["b"])
    mean, covariance = case.posterior()
    points = np.random.default_rng(2).normal(size=(2, 3, model.dimension))
    values, gradients = model.density(points)
    np.testing.assert_allclose(gradients, (mean - points) @ np.linalg.inv(covariance))
    np.testing.assert_allclose(values - model.log_density(mean), 0.5 * np.sum(gradients * (points - mean), axis=-1))
    np.testing.assert_array_equal(model.unconstrain({"b": [1, 2]}), [np.nan, np.nan, np.nan, 1, 2])
    with pytest.raises(manychain.DataError, match="length 2"):
        model.gradient([0, 0])


def test_an_untrustworthy_fit_warns_at_the_caller_s_line(case):
    keywords = case.keywords | {"sampler": "hmc", "step_size": 1e-4, "steps": 1, "chains": 4, "draws": 20, "warmup": 0}
    with pytest.warns(manychain.UntrustedWarning, match="Do not trust this fit") as warned:
        fit = manychain.sample(case.program, case.data(), init={"b": [7, 8]}, **keywords)
    assert warned[0].filename == __file__ and not fit.converged
    np.testing.assert_allclose(fit["b"].mean(axis=0), [7, 8], atol=0.01)


def test_errors_have_types_and_the_command_s_messages(case):
    with pytest.raises(manychain.ProgramError, match="did you mean `scale`") as raised:
        manychain.Model(case.text.replace("a ~ normal(0, scale)", "a ~ normal(0, scael)"))
    assert pickle.loads(pickle.dumps(raised.value)).line == 14
    with pytest.raises(manychain.ProgramError, match="cannot read absent.stan"):
        manychain.sample("absent.stan")
    with pytest.raises(manychain.DataError, match="`scale` is missing"):
        manychain.sample(case.program, case.frame, **case.keywords)
    with pytest.raises(manychain.UsageError, match="--chains is 0"):
        manychain.sample(case.program, chains=0)
    with pytest.raises(manychain.DeviceError):
        manychain.sample(case.program, case.data(), bind={"X": "u"}, device="gpu", adapter="no such card")
    with pytest.raises(TypeError, match="'chain'"):
        manychain.sample(case.program, chain=4)
