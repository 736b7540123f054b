"""The command's CSV tables as data frames."""

from __future__ import annotations

import contextlib
import csv
import io
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def read_table(text: str) -> pd.DataFrame:
    """Unlike `pandas.read_csv` in some versions, this keeps every digit, and a variable that is called `NA`."""
    import pandas as pd

    header, *rows = csv.reader(io.StringIO(text))
    return pd.DataFrame({name: _typed(name, [row[at] for row in rows]) for at, name in enumerate(header)})


def _typed(name: str, cells: list[str]) -> list[object]:
    if name == "setting":
        return [int(cell) for cell in cells]
    if name == "converged":
        return [cell == "true" for cell in cells]
    if name != "variable":
        with contextlib.suppress(ValueError):
            return [float(cell or "nan") for cell in cells]
    return [cell or None for cell in cells]
