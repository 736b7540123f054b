"""Like answer.py, but asks CmdStan, which has the matrix functions that stanli lacks. Each file takes minutes."""

import argparse
import csv
import json
import subprocess
import tempfile
from pathlib import Path

import answer


def program(codes: list[str], functions: str) -> str:
    """One program for all the cases, so that the C++ compiler runs once."""
    branches = "\n".join(f"if (which == {index}) {{ {answer.assignment(code)} }}" for index, code in enumerate(codes))
    return f"""
        functions {{ {functions} }}
        data {{ int which; int count; }}
        parameters {{ vector[count] x; }}
        transformed parameters {{ real result; {branches} }}
        model {{ target += result; }}"""


def evaluate(model: Path, which: int, point: list[float]) -> answer.Answer:
    data, at, output = (model.with_name(name) for name in ("data.json", "at.json", "output.csv"))
    data.write_text(json.dumps({"which": which, "count": len(point) + 1}))
    at.write_text(json.dumps({"params_r": [*point, 0.0]}))
    arguments = ["log_prob", f"unconstrained_params={at}", "data", f"file={data}", "output", f"file={output}"]
    run = subprocess.run([model, *arguments, "sig_figs=17"], capture_output=True, text=True, check=False)
    if "Exception" in run.stderr:
        return None
    run.check_returncode()
    rows = csv.reader(line for line in output.read_text().splitlines() if not line.startswith("#"))
    return [float(number) for number in list(rows)[-1][:-1]]


def answer_file(path: Path, again: bool, cmdstan: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "cases"
        lines = (line for line in path.read_text().splitlines() if answer.needs_answer(line, again))
        codes = [line.partition(" -> ")[0].partition(" # ")[0] for line in lines]
        if not codes:
            return
        model.with_suffix(".stan").write_text(program(codes, answer.topic_functions(path)))
        subprocess.run(["make", "--silent", "O=0", model], cwd=cmdstan, check=True)
        answer.answer_file(path, again, lambda code, point, _: evaluate(model, codes.index(code), point))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cmdstan", type=Path, help="the folder that holds CmdStan's makefile")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--all", action="store_true", help="recompute the answers that are there too")
    arguments = parser.parse_args()
    for path in arguments.files:
        answer_file(path, arguments.all, arguments.cmdstan)


if __name__ == "__main__":
    main()
