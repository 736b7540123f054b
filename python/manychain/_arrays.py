"""The values of a dict and the columns of a data frame, in the forms that the library takes."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from manychain import _native
from manychain._types import library

if TYPE_CHECKING:
    from manychain._native import Cells

# Past this, neighbouring ints are one float.
EXACT = 2**53


def add(built: _native.Data, name: str, value: Any) -> None:
    if library(value, "DataFrame"):
        built.add_table(_native.Table(name, columns(value)))
        built.request(bind={name: [f"{name}:{column}" for column in value.columns]})
    elif library(value, "Series") and not _is_plain(value):
        built.add_table(_native.Table("the dict", [(name, _cells(value))]))
    elif (array := _array(value)) is not None and array.dtype.kind in "biuf":
        built.add_array(name, array.shape, array.astype(np.float64, copy=False).ravel())
    elif array is not None and array.ndim == 1 and _is_text(array):
        import pandas as pd

        built.add_table(_native.Table("the dict", [(name, _cells(pd.Series(array)))]))
    else:
        # As JSON it is a tuple, or has a fault that the reader names if the program asks for it.
        text = json.dumps({name: value}, default=_listed, skipkeys=True)
        built.parse("the dict", text.encode())


def _listed(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _array(value: object) -> np.ndarray[Any, Any] | None:
    try:
        return None if np.ma.is_masked(value) else np.asarray(value)
    except (ValueError, TypeError):
        return None


def _is_text(array: np.ndarray[Any, Any]) -> bool:
    return array.dtype.kind in "UTM" or any(isinstance(cell, str) or hasattr(cell, "isoformat") for cell in array)


def _is_plain(series: Any) -> bool:
    """Whether a series is numbers that are all there."""
    cells = _cells(series)
    return not isinstance(cells, tuple) and not np.isnan(cells).any()


def columns(frame: Any) -> list[tuple[str, Cells]]:
    if library(frame, "DataFrame") == "polars":
        return [(series.name, _cells(series)) for series in frame]
    return [(str(name), _cells(series)) for name, series in _with_index(frame)]


def _with_index(frame: Any) -> Iterator[tuple[object, Any]]:
    """The columns of a pandas frame, and those levels of its index that have a name or hold dates."""
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name not in frame.columns and (name is not None or values.dtype.kind == "M"):
            yield "index" if name is None else name, values.to_series()
    yield from frame.items()


def _cells(series: Any) -> Cells:
    cells = _polars_cells(series) if library(series, "Series") == "polars" else _pandas_cells(series)
    # What is neither numbers nor text is at fault only if it is used.
    return cells if cells is not None else np.full(len(series), np.nan)


def _pandas_cells(series: Any) -> Cells | None:
    if getattr(series.dtype, "ordered", False) and series.cat.categories.dtype.kind not in "iuf":
        return series.cat.codes.to_numpy(np.int64), list(series.cat.categories.astype(str)), True
    if series.dtype.kind in "biuf":
        numbers: np.ndarray[Any, Any] = series.to_numpy(np.float64, na_value=np.nan)
        if series.dtype.kind in "bf" or not (np.abs(numbers) >= EXACT).any():
            return numbers
    try:
        codes, levels = series.factorize()
    except TypeError:
        return None
    return codes.astype(np.int64), list(levels.to_flat_index().astype(str)), False


def _polars_cells(series: Any) -> Cells | None:
    pl = sys.modules["polars"]
    if series.dtype.is_numeric() or series.dtype == pl.Boolean:
        numbers: np.ndarray[Any, Any] = series.cast(pl.Float64).to_numpy()
        if not series.dtype.is_integer() or not (np.abs(numbers) >= EXACT).any():
            return numbers
    ordered = series.dtype == pl.Enum
    try:
        text = series if ordered else series.cast(pl.String)
    except pl.exceptions.PolarsError:
        return None
    levels = series.dtype.categories if ordered else text.drop_nulls().unique()
    return text.cast(pl.Enum(levels)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy(), levels.to_list(), ordered
