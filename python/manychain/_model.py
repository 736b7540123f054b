"""A program compiled with its data, and the functions that compile and fit in one step."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from manychain import _data, _native
from manychain._fit import Fit
from manychain._progress import Progress, Watcher, distrust
from manychain._types import Building, Data, Init, Keywords, Path, Placing, Tuning, listed, roles, split
from manychain.errors import DataError, UsageError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray


def read_program(program: Path, include_paths: Sequence[Path]) -> _native.Program:
    """A string is a program's text if it has a brace or a line break, and names no file."""
    if isinstance(program, str) and ("{" in program or "\n" in program) and not os.path.isfile(program):
        return _native.Program.of_text(program, list(include_paths))
    return _native.Program.read(program, list(include_paths))


def start(init: Init) -> _native.Data | bool:
    """Initial values, or else whether to start at zero."""
    if isinstance(init, int | float) and init != 0:
        raise UsageError(f"`init` is {init}, but must be a dict, a path or 0")
    return init is not None if init is None or isinstance(init, int | float) else _data.build(init, {})


class Density(NamedTuple):
    """The log density at some points, and its gradient. They are minus infinity and NaN where a point is rejected."""

    log_density: NDArray[np.float64]
    gradient: NDArray[np.float64]


class Model:
    """A Stan program compiled with its data. It can be fitted any number of times.

    Args:
        program: The path of a `.stan` file, or the program's text.
        data: The path of a table or of Stan JSON, a dict, a pandas or polars frame, or a list of these.
            A dict overrides the others.
        seed: That of the random draws in the transformed data block.
        progress: Whether to show what is going on, or a function of the activity, the steps done and their total.
        **building: `bind`, `labels`, `missing`, `decimal`, `priors`, `as_prior`, `as_likelihood`, `include_paths`.
    """

    def __init__(
        self,
        program: Path,
        data: Data = None,
        *,
        seed: int = 0,
        progress: Progress = True,
        **building: Unpack[Building],
    ) -> None:
        for unknown in building.keys() - Building.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {unknown!r}")
        checked = read_program(program, building.get("include_paths", ()))
        built, priors = _data.build(data, building), listed(building.get("priors"))
        with Watcher(progress) as watcher:
            self._native = checked.compile(built, seed, priors, roles(building), watcher)
        print(self._native.printed, end="")

    def __repr__(self) -> str:
        return f"<manychain.Model with {self.dimension:,} unconstrained parameters>"

    @property
    def dimension(self) -> int:
        """The number of unconstrained coordinates."""
        return self._native.dimension

    @property
    def variables(self) -> dict[str, tuple[int, ...]]:
        """The shapes of the parameters, transformed parameters and generated quantities."""
        return {name: tuple(shape) for name, shape in self._native.shapes}

    def sample(self, *, init: Init = None, progress: Progress = True, **tuning: Unpack[Tuning]) -> Fit:
        """Fits the model. The keywords are those of `manychain.sample`."""
        return _fit(self._native, init, progress, tuning)

    def prior(self, *, init: Init = None, progress: Progress = True, **tuning: Unpack[Tuning]) -> Fit:
        """Draws from the prior: the same as `sample`, without the likelihood."""
        return _fit(self._native.prior(), init, progress, tuning)

    def density(self, points: ArrayLike, **placing: Unpack[Placing]) -> Density:
        """The log density and its gradient at one unconstrained point, or at an array of them along its last axis.

        It includes the Jacobian, and may differ from Stan's by a constant. Many points at once are much quicker.
        """
        import numpy as np

        array = np.asarray(points, dtype=np.float64)
        if array.ndim == 0:
            raise DataError(f"a point is a list of {self.dimension} numbers, not a single number")
        shape = (int(np.prod(array.shape[:-1])), array.shape[-1])
        values, gradients, problems = self._native.density(array.ravel(), shape, _native.Options(**placing))
        distrust("density", problems)
        return Density(values.reshape(array.shape[:-1])[()], gradients.reshape(array.shape))

    def log_density(self, points: ArrayLike, **placing: Unpack[Placing]) -> NDArray[np.float64]:
        """The first part of `density`."""
        return self.density(points, **placing).log_density

    def gradient(self, points: ArrayLike, **placing: Unpack[Placing]) -> NDArray[np.float64]:
        """The second part of `density`."""
        return self.density(points, **placing).gradient

    def unconstrain(self, values: Mapping[str, Any]) -> NDArray[np.float64]:
        """The unconstrained point of some values of the parameters. It has NaN for those that are left out."""
        return self._native.unconstrain(_data.build(values, {}))


def _fit(model: _native.Model, init: Init, progress: Progress, tuning: Tuning) -> Fit:
    with Watcher(progress) as watcher:
        native, printed = model.sample(_native.Options(**tuning), start(init), watcher)
    fit = Fit(native)
    watcher.raise_if_stopped(fit)
    print(printed, end="")
    distrust("fit", fit.problems)
    return fit


def _compile(program: Path, data: Data, progress: Progress, keywords: Keywords) -> tuple[Model, Tuning]:
    """The transformed data block has the fit's seed, as it does in the command."""
    building, tuning = split(keywords)
    return Model(program, data, seed=tuning["seed"] or 0, progress=progress, **building), tuning


def sample(
    program: Path, data: Data = None, *, init: Init = None, progress: Progress = True, **keywords: Unpack[Keywords]
) -> Fit:
    """Fits a Stan program. A fit that fails its checks is still given, with an `UntrustedWarning`.

    Args:
        program: The path of a `.stan` file, or the program's text.
        data: The path of a table or of Stan JSON, a dict, a pandas or polars frame, or a list of these.
            A dict overrides the others.
        init: Starting values for some or all of the parameters, or 0 to start at zero, unconstrained.
        progress: Whether to show what is going on, or a function of the activity, the steps done and their total.
        **keywords: The command's flags. For tables: `bind`, `labels`, `missing`, `decimal`. For the program: `priors`,
            `as_prior`, `as_likelihood`, `include_paths`. For the sampler: `seed`, `ess`, `chains`, `warmup`, `draws`,
            `target_accept`, `sampler`, `step_size`, `steps`, `device`, `adapter`, `portable`.
    """
    model, tuning = _compile(program, data, progress, keywords)
    return model.sample(init=init, progress=progress, **tuning)


def prior(
    program: Path, data: Data = None, *, init: Init = None, progress: Progress = True, **keywords: Unpack[Keywords]
) -> Fit:
    """Draws from a program's prior: the same as `sample`, without the likelihood."""
    model, tuning = _compile(program, data, progress, keywords)
    return model.prior(init=init, progress=progress, **tuning)
