"""The programs and data to time."""

import json
import subprocess
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tools import built


@dataclass(frozen=True)
class Case:
    name: str
    program: Path
    data: Path

    @cached_property
    def parameters(self) -> frozenset[str]:
        """The names that the parameters block declares."""
        command = [str(built("manychain")), "check", str(self.program), "--data", str(self.data), "--format", "json"]
        variables = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["variables"]
        return frozenset(variable["name"] for variable in variables if variable["block"] == "parameters")

    def is_parameter(self, element: str) -> bool:
        return element.partition("[")[0] in self.parameters


def suite(scratch: Path, words: list[str], seed: int, given: Path | None) -> Iterator[Case]:
    """The cases whose names hold one of the words. A file `given/CASE.json` replaces a case's simulated data."""
    command = [str(built("peer_support")), "simulate", str(scratch), str(seed), *words]
    for name in subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split():
        folder = given if given and (given / f"{name}.json").exists() else scratch
        yield Case(name, scratch / f"{name}.stan", folder / f"{name}.json")


def posteriordb(checkout: Path, scratch: Path, words: list[str]) -> Iterator[Case]:
    """The posteriors that have reference draws, in a checkout of posteriordb."""
    database = checkout / "posterior_database"
    for path in sorted((database / "posteriors").glob("*.json")):
        posterior = json.loads(path.read_text())
        if posterior.get("reference_posterior_name") and (not words or any(word in path.stem for word in words)):
            data = f"{posterior['data_name']}.json"
            with zipfile.ZipFile(database / "data" / "data" / f"{data}.zip") as archive:
                archive.extract(data, scratch)
            yield Case(path.stem, database / "models" / "stan" / f"{posterior['model_name']}.stan", scratch / data)
