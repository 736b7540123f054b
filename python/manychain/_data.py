"""Hands files, dicts and data frames to the library, which binds them as it does the command's files.

NumPy is imported only where it is needed: that takes longer than a small fit, and the command has no use for it.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from manychain import _native
from manychain._types import Data, Reading, library
from manychain.errors import UsageError


@dataclass(frozen=True)
class File:
    """A file's contents, for a worker that may not have the file."""

    name: str
    contents: bytes


def sources(data: Data | File) -> list[Any]:
    return [] if data is None else list(data) if isinstance(data, list | tuple) else [data]


def portable(source: Any) -> Any:
    """A file's contents in place of its path."""
    return File(os.fspath(source), Path(source).read_bytes()) if isinstance(source, str | os.PathLike) else source


def table(source: Any) -> _native.Table:
    if isinstance(source, str | os.PathLike):
        return _native.Table.read(source)
    if isinstance(source, File):
        return _native.Table.parse(source.name, source.contents)
    if library(source, "DataFrame"):
        from manychain._arrays import columns

        return _native.Table("the data frame", columns(source))
    raise UsageError(f"a table is a path or a data frame, not {type(source).__name__}")


def build(data: Data, reading: Reading) -> _native.Data:
    built = _native.Data()
    # Dicts come last, and override the others.
    for source in sorted(sources(data), key=lambda source: isinstance(source, Mapping)):
        if isinstance(source, str | os.PathLike):
            built.read(source)
        elif isinstance(source, File):
            built.parse(source.name, source.contents)
        elif isinstance(source, Mapping):
            from manychain._arrays import add

            for name, value in source.items():
                add(built, str(name), value)
        elif library(source, "DataFrame"):
            built.add_table(table(source))
        else:
            raise UsageError(f"data is a path, a dict, a data frame or a list of them, not {type(source).__name__}")
    built.request(
        bind=_lists(reading.get("bind")),
        labels=_lists(reading.get("labels")),
        missing=reading.get("missing", "error"),
        decimal=reading.get("decimal"),
    )
    return built


def _lists(lists: Mapping[str, str | Sequence[object]] | None) -> dict[str, list[str]]:
    return {
        name: _native.split_list(items) if isinstance(items, str) else [str(item) for item in items]
        for name, items in (lists or {}).items()
    }
