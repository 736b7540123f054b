"""Writes the answers of the function suite's cases, from Stan or from mpmath. README.md gives the format."""

import argparse
import importlib
import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mpmath as mp
import stanli

HERE = Path(__file__).parent
NUMBER = r"(-?(?:inf|nan|[0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?))"
PARAMETER = re.compile("@" + NUMBER)
DATUM = re.compile(r"\$" + NUMBER)
STAN_CONSTANTS = {"inf": "positive_infinity()", "-inf": "negative_infinity()", "nan": "not_a_number()"}

# The value and its derivatives, or None for a rejection.
Answer = list[float] | None
# Takes a case's code, its parameters and the topic's functions.
Oracle = Callable[[str, list[float], str], Answer]


def with_parameters(code: str, first: int) -> str:
    """Replaces each marked parameter by an element of `x`."""
    indexes = itertools.count(first)
    return PARAMETER.sub(lambda _: f"x[{next(indexes)}]", code)


def assignment(code: str) -> str:
    """The statements that put a case's value in `result`."""
    code = DATUM.sub(lambda datum: STAN_CONSTANTS.get(datum[1], f"({datum[1]})"), with_parameters(code, 1))
    statements, separator, expression = code.rpartition(";")
    return f"{statements}{separator} result = digest({expression});"


def from_stan(code: str, point: list[float], functions: str) -> Answer:
    program = f"""
        functions {{ {functions} }}
        parameters {{ vector[{len(point) + 1}] x; }}
        transformed parameters {{ real result; {{ {assignment(code)} }} }}
        model {{ target += result; }}"""
    model = stanli.Model(stan_code=program)
    try:
        value, gradient = model.log_prob_grad([*point, 0.0])
    except RuntimeError:
        return None
    return [value, *gradient[:-1]]


def exact_names() -> dict[str, Any]:
    names: dict[str, Any] = {"mp": mp}
    for path in sorted((HERE / "exact").glob("*.py")):
        names |= vars(importlib.import_module(f"exact.{path.stem}"))
    return names


def as_python(code: str) -> str:
    """A Stan call of scalars and literal containers, as Python."""
    code = with_parameters(code, 0).replace("|", ",").replace("'", "").replace("{", "[").replace("}", "]")
    return DATUM.sub(lambda datum: datum[1] if re.fullmatch(r"-?\d+", datum[1]) else f"mp.mpf('{datum[1]}')", code)


def slope(function: Callable[[list[Any]], Any], point: list[Any], index: int) -> Any:
    step = abs(point[index]) * mp.mpf("1e-15") or mp.mpf("1e-22")
    ahead, behind = (function([*point[:index], point[index] + move, *point[index + 1 :]]) for move in (step, -step))
    return (ahead - behind) / (2 * step)


def from_mpmath(expression: str, point: list[float]) -> Answer:
    names = exact_names()

    def function(x: list[Any]) -> Any:
        return eval(expression, names | {"x": x})

    with mp.workdps(60):
        at = [mp.mpf(number) for number in point]
        numbers = [function(at), *(slope(function, at, index) for index in range(len(at)))]
        return [float(mp.re(number)) for number in numbers]


def answered(case: str, functions: str, stan: Oracle) -> str:
    code, _, tags = case.partition(" # ")
    point = [float(number) for number in PARAMETER.findall(code)]
    words, _, formula = tags.partition("= ")
    if formula or "mpmath" in words.split():
        answer = from_mpmath(formula or as_python(code), point)
    else:
        answer = stan(code, point, functions)
    if answer is None:
        return f"{case} -> reject"
    if not mp.isfinite(answer[0]):
        answer = answer[:1]
    return f"{case} -> " + " ".join(f"{number + 0.0:.13g}" for number in answer)


def topic_functions(path: Path) -> str:
    sources = [HERE / "digest.stan", path.with_suffix(".stan")]
    return "\n".join(source.read_text() for source in sources if source.exists())


def needs_answer(line: str, again: bool) -> bool:
    return bool(line) and not line.startswith("//") and (again or " -> " not in line)


def answer_file(path: Path, again: bool, stan: Oracle = from_stan) -> None:
    functions = topic_functions(path)
    lines = path.read_text().splitlines()
    for index, line in enumerate(lines):
        if needs_answer(line, again):
            try:
                lines[index] = answered(line.partition(" -> ")[0], functions, stan)
            except (RuntimeError, ValueError, ArithmeticError) as error:
                print(f"{path}:{index + 1}: no answer: {error}")
    path.write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--all", action="store_true", help="recompute the answers that are there too")
    arguments = parser.parse_args()
    for path in arguments.files:
        answer_file(path, arguments.all)


if __name__ == "__main__":
    main()
