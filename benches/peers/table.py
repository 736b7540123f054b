"""Markdown tables, printed a row at a time."""

import statistics


def heading(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|", flush=True)


def row(*cells: object) -> None:
    print("|", " | ".join(map(shown, cells)), "|", flush=True)


def shown(cell: object) -> str:
    """A float has three significant digits, and no exponent."""
    return f"{float(f'{cell:.3g}'):,.10g}" if isinstance(cell, float) else str(cell)


def ratios(values: list[float]) -> None:
    least, median, mean = (shown(of(values)) for of in (min, statistics.median, statistics.geometric_mean))
    print(f"\nRatios: least {least}, median {median}, geometric mean {mean}.", flush=True)
