"""What a running fit lets the rest of Python do."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import manychain

NORMAL = "parameters { vector[3] x; } model { x ~ std_normal(); }"
ENDLESS = {"device": "cpu", "ess": 10_000_000, "chains": 4}

needs_gpu = pytest.mark.skipif(not os.environ.get("VK_DRIVER_FILES"), reason="VK_DRIVER_FILES names no driver")


def test_ctrl_c_stops_a_fit_and_keeps_its_draws(request):
    # A shell starts its background jobs with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    sampling = threading.Event()

    def interrupt():
        # This thread runs at all only because the fit has let go of the interpreter.
        sampling.wait()
        signal.raise_signal(signal.SIGINT)

    def watch(activity, done, total):
        if activity == "Sampling" and 100 < done < total:
            sampling.set()

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt) as raised:
        manychain.sample(NORMAL, progress=watch, **ENDLESS)
    assert len(raised.value.result["x"]) > 100 and not raised.value.result.converged


def test_progress_shows_as_one_bar_in_a_notebook(monkeypatch):
    shown = []

    def update(forms, raw):
        shown.append(forms["text/html"])
        if len(shown) == 2:
            raise TimeoutError

    def display(forms, raw, display_id):
        shown.append(forms["text/html"])
        return SimpleNamespace(update=update)

    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=True)))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    model = manychain.Model(NORMAL, progress=False)
    with pytest.raises(TimeoutError):
        model.sample(**ENDLESS)
    assert shown[0].startswith("<progress") and shown[-1] == ""


def mean_of_x(seed):
    return manychain.sample(NORMAL, seed=seed, device="cpu", ess=500)["x"].mean()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_that_is_forked_after_a_fit_can_fit():
    here = mean_of_x(1)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(mean_of_x, [1]).get(timeout=120) == here


@needs_gpu
def test_a_second_fit_does_not_load_the_driver(monkeypatch):
    keywords = {"device": "gpu", "seed": 1, "ess": 400}
    first = manychain.sample(NORMAL, **keywords)
    monkeypatch.setenv("VK_DRIVER_FILES", os.devnull)
    second = manychain.sample(NORMAL, **keywords)
    assert second.info["device"]["kind"] == "gpu"
    np.testing.assert_array_equal(first["x"], second["x"])


def test_importing_it_leaves_numpy_for_later():
    assert (
        subprocess.run([sys.executable, "-c", "import manychain, sys; sys.exit('numpy' in sys.modules)"]).returncode
        == 0
    )
