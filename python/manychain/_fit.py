"""The draws of a fit, and what can be made of them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from manychain import _native
from manychain._frames import read_table
from manychain._report import Report, preformatted
from manychain._types import Names, Path, listed
from manychain.errors import UnknownVariableError, UsageError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from numpy.typing import NDArray


def _pooled(draws: NDArray[Any]) -> NDArray[Any]:
    return draws.reshape(draws.shape[0] * draws.shape[1], *draws.shape[2:])


class Fit:
    """The draws of a model, and whether to trust them. `sample`, `prior` and `load` give one.

    `fit["beta"]` is an array with the draws along its first axis, one chain after another. A name may have indexes,
    which count from one as Stan's do, or labels: `fit["line[2]"]`, `fit["intercepts[Control]"]`.
    """

    def __init__(self, native: _native.Fit) -> None:
        self._native = native

    def __reduce__(self) -> tuple[type[Self], tuple[_native.Fit]]:
        return type(self), (self._native,)

    def __repr__(self) -> str:
        return self._table

    def _repr_html_(self) -> str:
        return preformatted(self._table)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return _pooled(self.by_chain(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def __contains__(self, name: object) -> bool:
        return name in self.variables

    def keys(self) -> list[str]:
        """The variables' names, so that `dict(fit)` has all of the draws."""
        return list(self)

    @cached_property
    def _table(self) -> str:
        return self._native.table()

    @cached_property
    def info(self) -> dict[str, Any]:
        """The command's JSON without the variables: `device`, `chains`, `draws`, `divergences` and so on."""
        return {
            key: value
            for key, value in json.loads(self._native.account()).items()
            if key not in ("variables", "correlations")
        }

    @property
    def converged(self) -> bool:
        """Whether the fit passes its checks."""
        return not self.problems

    @property
    def problems(self) -> list[str]:
        """Why the fit cannot be trusted, and what to try."""
        return self._native.problems

    @property
    def seed(self) -> int:
        """What makes the fit repeat."""
        return int(self.info["seed"])

    @property
    def variables(self) -> dict[str, tuple[int, ...]]:
        """The shape of one draw of each variable."""
        return {name: tuple(shape) for name, shape in self._native.shapes}

    def labels(self, name: str) -> list[list[str] | None]:
        """For each of a variable's indexes, its labels if it has any."""
        return self._native.labels(name)

    def by_chain(self, name: str) -> NDArray[Any]:
        """The same as `fit[name]`, with an axis of chains and then one of iterations."""
        try:
            return self._native.draws(name)
        except UsageError as error:
            raise UnknownVariableError(error.message) from None

    def evaluate(self, expression: str) -> NDArray[Any]:
        """The draws of a Stan expression, such as `coef[4] + coef[5]` or `slope > 2`."""
        return _pooled(self._native.evaluate(expression))

    def summary(
        self,
        variables: Names = None,
        *,
        quantiles: Sequence[float] = _native.QUANTILES,
        hdi: float | None = None,
        expressions: Names = None,
    ) -> pd.DataFrame:
        """A row for each number, by its name with any labels, and the columns of the command's CSV.

        Args:
            variables: Whole variables or parts of them. The default is all, or none if there are `expressions`.
            quantiles: Their probabilities.
            hdi: The probability of a highest-density interval.
            expressions: Stan expressions to summarise too.
        """
        names = None if variables is None and not expressions else listed(variables)
        text, labelled, printed = self._native.summary(names, listed(expressions), sorted(set(quantiles)), hdi)
        print(printed, end="")
        return read_table(text).assign(variable=labelled).set_index("variable")

    def sensitivity(self, variables: Names = None) -> pd.DataFrame:
        """How much each parameter depends on the prior and on the likelihood, by power scaling, with a diagnosis."""
        import pandas as pd

        rows = json.loads(self._native.sensitivity(None if variables is None else listed(variables)))
        frame = pd.DataFrame(rows, columns=["name", "prior", "likelihood", "diagnosis"])
        return frame.set_index("name").rename_axis("variable")

    def to_arviz(self, *, log_lik: bool = False, replicates: bool = False) -> xr.DataTree:
        """The groups that ArviZ works on, with labels as coordinates. `sample_stats` has each chain's `superchain`.

        Args:
            log_lik: Whether to add each observation's log likelihood, for `arviz.loo`.
            replicates: Whether to add data sets that are drawn from the fit, for predictive checks.
        """
        try:
            import xarray as xr
        except ImportError as error:
            raise ImportError("to_arviz needs ArviZ: pip install arviz") from error

        groups = {
            name: xr.Dataset(dict(arrays), coords=dict(coordinates), attrs=json.loads(attributes))
            for name, attributes, coordinates, arrays in self._native.extended(log_lik, replicates).datasets()
        }
        return xr.DataTree.from_dict(groups)

    def save(
        self,
        path: Path,
        *,
        variables: Names = None,
        log_lik: bool = False,
        replicates: bool = False,
        overwrite: bool = False,
    ) -> None:
        """Writes a Zarr store that `load`, the command and `arviz.from_zarr` open. See `to_arviz` for the extras."""
        names = None if variables is None else listed(variables)
        self._native.extended(log_lik, replicates).save(path, names, overwrite)

    def report(
        self,
        path: Path | None = None,
        *,
        title: str | None = None,
        variables: Names = None,
        quantiles: Sequence[float] = (),
        hdi: float | None = None,
        expressions: Names = None,
        bands: Names = None,
    ) -> Report:
        """The page of figures, which shows in a notebook. With a path it is saved too."""
        wishes = _native.Wishes(title, listed(variables), list(quantiles), listed(expressions), hdi, listed(bands))
        return Report(self._native.report(wishes), path)
