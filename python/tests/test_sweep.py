"""Sweeps, in one process and spread over several."""

import fcntl
import json
import multiprocessing
import os
import pickle
import shutil
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import pytest

import manychain

pytestmark = pytest.mark.filterwarnings("error::manychain.UntrustedWarning")

SCALES = np.geomspace(0.1, 10, 8)


def run(case, **keywords):
    asked = {"vary": {"scale": SCALES}, "variables": ["a", "b"]}
    return manychain.sweep(case.program, case.table, **case.keywords | asked | keywords)


def assert_same(one, other):
    assert one.converged
    pd.testing.assert_frame_equal(one.summary(), other.summary())


@pytest.fixture(scope="module")
def alone(case):
    return run(case)


def test_each_setting_matches_its_exact_posterior(case, alone):
    table = alone.summary()
    assert list(table["variable"][:5]) == ["a[high]", "a[low]", "a[mid]", "b[u]", "b[v]"]
    np.testing.assert_array_equal(table["scale"], np.repeat(SCALES, 5))
    exact = np.concatenate([case.posterior(scale)[0] for scale in SCALES])
    assert np.all(np.abs(table["mean"] - exact) < 4.5 * table["mcse_mean"])
    assert alone.ranking().index[0] == "a[high]" and len(alone.to_dict()["settings"]) == len(SCALES)


def test_it_is_the_command_s_sweep(case):
    printed = case.command("sweep", "--vary", "scale=log:1:4:2", "--variables", "a,b")
    assert run(case, vary={"scale": "log:1:4:2"}).to_dict() == printed


def test_it_saves_loads_pickles_and_reports(alone, tmp_path):
    alone.save(tmp_path / "sweep")
    assert_same(manychain.load(tmp_path / "sweep"), alone)
    assert_same(pickle.loads(pickle.dumps(alone)), alone)
    assert "a[high]" in repr(alone) and "<svg" in alone.report().html


def test_it_resumes_from_its_folder(case, tmp_path, caplog):
    keywords = {"vary": None, "settings": pd.DataFrame({"scale": [1, 2]}), "output": tmp_path / "sweep", "seed": None}
    assert_same(run(case, **keywords), run(case, **keywords))
    assert "already has 2 of the 2 settings" in caplog.text


def test_a_setting_that_fails_warns(case):
    with pytest.warns(manychain.UntrustedWarning, match="Do not trust this sweep"):
        assert list(run(case, vary={"scale": [-1, 1]}).summary()["converged"].unique()) == [False, True]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", [None, *sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))])
def test_an_executor_gives_the_same_result(case, alone, start):
    with ProcessPoolExecutor(2, multiprocessing.get_context(start)) if start else ThreadPoolExecutor(2) as executor:
        assert_same(run(case, executor=executor, shards=3), alone)
        with pytest.raises(manychain.DataError, match="`X` is missing"):
            run(case, executor=executor, bind=None)


def test_dask_finishes_a_sweep_whose_worker_is_killed(case, alone, tmp_path):
    death = tmp_path / "death"

    class Killer(distributed.WorkerPlugin):
        """Kills the first worker to start on a second shard."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 2 and not death.exists():
                death.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)

    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1")
    with cluster, distributed.Client(cluster) as client:
        client.register_plugin(Killer())
        workers = set(client.nthreads())
        spread = run(case, executor=client)
        assert death.exists() and len(workers - set(client.nthreads())) == 1
    assert_same(spread, alone)


@pytest.mark.skipif(not os.environ.get("VK_DRIVER_FILES"), reason="VK_DRIVER_FILES names no driver")
def test_workers_take_a_gpu_each(case, tmp_path, monkeypatch):
    # A driver that is listed twice stands in for two cards.
    driver = Path(os.environ["VK_DRIVER_FILES"])
    twin = json.loads(driver.read_text())
    library = shutil.copy(driver.parent / twin["ICD"]["library_path"], tmp_path)
    (tmp_path / "twin.json").write_text(json.dumps(twin | {"ICD": twin["ICD"] | {"library_path": library}}))
    monkeypatch.setenv("VK_DRIVER_FILES", f"{driver}{os.pathsep}{tmp_path / 'twin.json'}")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with open(tmp_path / "manychain-adapter-0.lock", "w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            spread = run(case, vary={"scale": [2]}, executor=executor, device="gpu", ess=400)
    assert spread.to_dict()["device"]["kind"] == "gpu" and (tmp_path / "manychain-adapter-1.lock").exists()
