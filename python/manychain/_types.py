"""The keywords that the functions share. Each is one of the command's flags."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, cast

from manychain import _native


class Frame(Protocol):
    """A data frame of pandas or of polars."""

    @property
    def columns(self) -> Any: ...


Path: TypeAlias = str | PathLike[str]
Source: TypeAlias = Path | Mapping[str, Any] | Frame
Data: TypeAlias = Source | Sequence[Source] | None
Init: TypeAlias = Path | Mapping[str, Any] | Literal[0] | None
Names: TypeAlias = str | Sequence[str] | None


class Reading(TypedDict, total=False):
    """How tables fill the data block."""

    bind: Mapping[str, str | Sequence[object]] | None
    labels: Mapping[str, str | Sequence[object]] | None
    missing: Literal["error", "nan"]
    decimal: Literal["point", "comma"] | None


class Roles(TypedDict, total=False):
    """Which statements are prior and which likelihood, by variable or by line, where the program leaves it open."""

    as_prior: Names
    as_likelihood: Names


class Building(Reading, Roles, total=False):
    """What makes a model of a program and its data."""

    priors: Names
    include_paths: Sequence[Path]


class Placing(TypedDict, total=False):
    """Where to run."""

    device: Literal["auto", "cpu", "gpu"]
    adapter: int | str | None
    portable: bool


class Tuning(Placing, total=False):
    """What is otherwise chosen automatically."""

    ess: int | None
    chains: int | None
    warmup: int | None
    draws: int | None
    target_accept: float | None
    sampler: Literal["ensemble", "hmc", "nuts"]
    step_size: float | None
    steps: int | None
    seed: int | None


class Keywords(Building, Tuning, total=False):
    """All of the above."""


def split(keywords: Keywords) -> tuple[Building, Tuning]:
    """Draws the seed if there is none. Unknown keywords and senseless values are refused."""
    building = {name: value for name, value in keywords.items() if name in Building.__optional_keys__}
    tuning = cast(Tuning, {name: value for name, value in keywords.items() if name not in building})
    return cast(Building, building), {**tuning, "seed": _native.Options(**tuning).seed}


def listed(names: Names) -> list[str]:
    return [] if names is None else [str(names)] if isinstance(names, str | int) else [str(name) for name in names]


def roles(keywords: Roles) -> tuple[list[str], list[str]]:
    return listed(keywords.get("as_prior")), listed(keywords.get("as_likelihood"))


def library(value: object, kind: str) -> str | None:
    """Which library's frame or series a value is. One that has not been imported has made none."""
    loaded = (name for name in ("pandas", "polars") if name in sys.modules)
    return next((name for name in loaded if isinstance(value, getattr(sys.modules[name], kind))), None)
