"""Opens what a fit, a sweep or the command has saved."""

from manychain import _native
from manychain._fit import Fit
from manychain._sweep import Sweep
from manychain._types import Path


def load(path: Path, *more: Path) -> Fit | Sweep:
    """Opens a saved fit or sweep. Several paths are the shards of one sweep."""
    if more or _native.Sweep.is_saved(path):
        return Sweep(_native.Sweep.merge([_native.Sweep.open(part) for part in (path, *more)]))
    return Fit(_native.Fit.open(path))
