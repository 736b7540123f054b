"""Runs a Stan program as thousands of HMC chains on any GPU, or on the CPU where there is none.

>>> fit = manychain.sample("model.stan", data=frame, seed=1)
>>> fit["slope"].mean()
>>> fit.summary()
"""

import os

from manychain._fit import Fit
from manychain._model import Density, Model, prior, sample
from manychain._native import VERSION as __version__
from manychain._report import Report
from manychain._saved import load
from manychain._sweep import Sweep, sweep
from manychain.errors import (
    DataError,
    DeviceError,
    Error,
    Interrupted,
    ProgramError,
    UnknownVariableError,
    UnsupportedError,
    UntrustedWarning,
    UsageError,
)

__all__ = [
    "DataError",
    "Density",
    "DeviceError",
    "Error",
    "Fit",
    "Interrupted",
    "Model",
    "ProgramError",
    "Report",
    "Sweep",
    "UnknownVariableError",
    "UnsupportedError",
    "UntrustedWarning",
    "UsageError",
    "__version__",
    "load",
    "prior",
    "sample",
    "sweep",
]

# Mesa's Vulkan layer for choosing a display's GPU prints an error wherever there is no desktop session.
if "XDG_RUNTIME_DIR" not in os.environ:
    os.environ.setdefault("NODEVICE_SELECT", "1")
