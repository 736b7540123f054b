"""One program fitted under many settings: in this process, or in shards on an executor."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, Self, Unpack

from manychain import _data, _native
from manychain._frames import read_table
from manychain._model import read_program, start
from manychain._progress import Progress, Watcher, distrust
from manychain._report import Report, preformatted
from manychain._types import Building, Data, Frame, Init, Keywords, Names, Path, Tuning, listed, roles, split
from manychain.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd

# Enough to keep a few workers busy to the end, and few enough that a GPU gets many settings at once.
SHARDS = 16
WAKE_SECONDS = 0.2


class Client(Protocol):
    """A Dask client."""

    def get_executor(self, **options: Any) -> Executor: ...


class Sweep:
    """The summaries of a program under each of some settings. `sweep` and `load` give one."""

    def __init__(self, native: _native.Sweep) -> None:
        self._native = native

    def __reduce__(self) -> tuple[type[Self], tuple[_native.Sweep]]:
        return type(self), (self._native,)

    def __repr__(self) -> str:
        return self._native.table()

    def _repr_html_(self) -> str:
        return preformatted(repr(self))

    @property
    def converged(self) -> bool:
        """Whether every setting is finished, and passes its checks."""
        return not self.problems

    @property
    def problems(self) -> list[str]:
        return self._native.problems

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON, with an entry in `settings` for each setting."""
        return dict(json.loads(self._native.json()))

    def summary(self) -> pd.DataFrame:
        """The command's tidy table: a row for each setting and variable."""
        table = read_table(self._native.csv())
        return table.assign(variable=table["variable"].map(self._native.labelled, na_action="ignore"))

    def ranking(self) -> pd.DataFrame:
        """The variables, from the one that moves most, each with the range of every name that it is stable over."""
        import pandas as pd

        table = pd.DataFrame(self.to_dict()["ranking"], columns=["variable", "shift", "sd_ratio", "stable"])
        return table.set_index("variable").rename(index=self._native.labelled)

    def save(self, path: Path) -> None:
        """Writes a folder that `load` and the command open, or adds to one that has other parts of the same sweep."""
        self._native.save(path)

    def report(self, path: Path | None = None, *, title: str | None = None, variables: Names = None) -> Report:
        """The page of figures, which shows in a notebook. With a path it is saved too."""
        return Report(self._native.report(_native.Wishes(title, listed(variables), [], [], None, [])), path)


@dataclass(frozen=True)
class _Job:
    """All that a worker needs. It pickles."""

    program: _native.Program
    data: Data
    building: Building
    tuning: Tuning
    init: Any
    vary: list[tuple[str, str | list[float]]]
    settings: Any
    variables: list[str]
    quantiles: list[float]
    folder: tuple[str, bool, bool] | None

    def plan(self) -> _native.Plan:
        table = None if self.settings is None else _data.table(self.settings)
        priors = listed(self.building.get("priors"))
        return _native.Plan(table, self.vary, priors, self.variables, self.quantiles, start(self.init))

    def run(self, shard: tuple[int, int] | None, watcher: Watcher, leases: str | None = None) -> _native.Sweep:
        data, options = _data.build(self.data, self.building), _native.Options(**self.tuning)
        return self.plan().run(self.program, roles(self.building), data, options, shard, self.folder, leases, watcher)

    def portable(self) -> Self:
        """The same job with the contents of its files, for a worker that may be on another machine."""
        # A file that cannot be read is reported here, as it would be with no executor.
        _data.build(self.data, self.building)
        self.plan()
        init, settings = (_data.portable(self.init), _data.portable(self.settings))
        return replace(self, data=[_data.portable(it) for it in _data.sources(self.data)], init=init, settings=settings)


class _Notes(Watcher):
    """Keeps a worker's notes for the caller."""

    def __init__(self) -> None:
        super().__init__(False)
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        self.notes.append(text)


def _run_shard(job: _Job, shard: tuple[int, int]) -> tuple[_native.Sweep, list[str]]:
    watcher = _Notes()
    native = job.run(shard, watcher, leases=tempfile.gettempdir())
    if watcher.stopped_by is not None:
        raise watcher.stopped_by
    return native, watcher.notes


def _spread(job: _Job, executor: Executor | Client, shards: int, watcher: Watcher) -> _native.Sweep:
    """The executor decides where each shard runs, and whether it runs again after its worker has died."""
    count = job.plan().count
    shards = min(shards, count)
    pool = executor if isinstance(executor, Executor) else executor.get_executor(pure=False)
    pending = {pool.submit(_run_shard, job, (number, shards)) for number in range(1, shards + 1)}
    parts: list[_native.Sweep] = []
    told: set[str] = set()
    try:
        while pending:
            watcher.update("Settings", sum(part.finished for part in parts), count)
            done, pending = wait(pending, WAKE_SECONDS, FIRST_COMPLETED)
            for native, notes in (future.result() for future in done):
                parts.append(native)
                for note in (note for note in notes if note not in told):
                    told.add(note)
                    watcher.note(note)
    except KeyboardInterrupt as interrupt:
        if not parts:
            raise
        watcher.stopped_by = interrupt
    finally:
        for future in pending:
            future.cancel()
    return _native.Sweep.merge(parts)


def sweep(
    program: Path,
    data: Data = None,
    *,
    vary: Mapping[str, str | Iterable[float]] | None = None,
    settings: Path | Frame | None = None,
    variables: Names = None,
    quantiles: Sequence[float] = (),
    executor: Executor | Client | None = None,
    shards: int = SHARDS,
    output: Path | None = None,
    summaries_only: bool = False,
    overwrite: bool = False,
    init: Init = None,
    progress: Progress = True,
    **keywords: Unpack[Keywords],
) -> Sweep:
    """Fits a program under many settings, each with its own tuning and verdict.

    Args:
        program, data, init, progress, **keywords: As for `sample`. Several `priors` for one parameter are compared.
        vary: For each name, its values or a range such as `"log:0.01:10:16"`. Several make a grid.
        settings: A table with a setting in each row.
        variables: What to summarise. The default is all.
        quantiles: Their probabilities.
        executor: A `concurrent.futures` executor or a Dask client to run shards on. Each worker takes a GPU of its own.
        shards: The most parts to cut the sweep into for the executor. Give it at least as many as it has workers.
        output: A folder that each setting is saved in as it is finished. A sweep that is there is resumed.
        summaries_only: Whether to leave the settings' draws out of it.
        overwrite: Whether to replace a different sweep that is there.
    """
    if (summaries_only or overwrite) and output is None:
        raise UsageError("`summaries_only` and `overwrite` need `output`")
    if executor is not None and (overwrite or shards < 1):
        raise UsageError("a sweep on an executor needs at least one shard, and cannot `overwrite`")
    if keywords.get("seed") is None and output is not None:
        keywords["seed"] = _native.Sweep.saved_seed(output)
    building, tuning = split(keywords)
    job = _Job(
        program=read_program(program, building.get("include_paths", ())),
        data=data,
        building=building,
        tuning=tuning,
        init=init,
        vary=[(name, it if isinstance(it, str) else list(map(float, it))) for name, it in (vary or {}).items()],
        settings=settings,
        variables=listed(variables),
        quantiles=list(quantiles),
        folder=None if output is None else (os.path.abspath(output), summaries_only, overwrite),
    )
    with Watcher(progress) as watcher:
        result = Sweep(
            job.run(None, watcher) if executor is None else _spread(job.portable(), executor, shards, watcher)
        )
    watcher.raise_if_stopped(result)
    distrust("sweep", result.problems)
    return result
