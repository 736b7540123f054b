"""The command that the package installs."""

import json
import subprocess
from pathlib import Path

import manychain

EXAMPLE = Path(__file__).parents[2] / "examples" / "parallel_lines"


def run(*arguments):
    return subprocess.run(["manychain", *map(str, arguments)], capture_output=True, text=True, timeout=120)


def test_it_is_the_package_s_version():
    assert run("--version").stdout.split() == ["manychain", manychain.__version__]


def test_it_prints_and_exits_as_the_binary_does():
    checked = run("check", EXAMPLE / "model.stan", "--format", "json")
    assert (checked.returncode, json.loads(checked.stdout)) == (0, {"valid": True})
    assert [run("check", "absent.stan").returncode, run("chekc").returncode] == [1, 2]
