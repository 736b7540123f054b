"""Writes Stan's answer under each case in this folder that has none. mod.rs gives the format.

    micromamba create --prefix STAN --channel conda-forge cmdstan=2.39
    python tests/product/language/ask_stan.py STAN

All the programs are compiled as one, since most of a Stan program's build is spent on its headers.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent.absolute()


def program(case: str) -> str:
    lines = [line for line in case.splitlines() if not line.startswith("//")]
    functions = lines.pop(0).removeprefix("functions {").removesuffix("}") if lines[0].startswith("functions") else ""
    blocks = "\n".join(lines)
    if "parameters {" not in blocks:
        blocks = f"parameters {{ vector[4] x; }} model {{ real y = 0; {blocks} target += y; }}"
    return (HERE / "frame.stan").read_text().replace("FUNCTIONS", functions).replace("BLOCKS", blocks)


def translated(cmdstan: Path, path: Path, case: str) -> str:
    """The case as a C++ class cut off after its log density, which is all that needs to be compiled."""
    path.write_text(program(case))
    subprocess.run([cmdstan / "bin/stanc", path], check=True)
    code = path.with_suffix(".hpp").read_text().partition("template <typename RNG, typename VecR")[0] + "};}"
    code = re.sub(r"public model_base_crtp<\w+>", "public stan::model::prob_grad", code)
    return code.replace("model_base_crtp(0)", "prob_grad(0)").replace("const final", "const")


def answers(prefix: Path, folder: Path, cases: list[str]) -> list[str]:
    cmdstan = prefix / "bin/cmdstan"
    names = [f"case{number}" for number in range(len(cases))]
    classes = [translated(cmdstan, folder / f"{name}.stan", case) for name, case in zip(names, cases, strict=True)]
    calls = [f'if (name == "{name}") answer<{name}_model_namespace::{name}_model>(arguments[2]);' for name in names]
    main = ['#include "answer.hpp"', "int main(int, char** arguments) { std::string name = arguments[1];", *calls, "}"]
    (folder / "all.cpp").write_text("\n".join(classes + main))
    libraries = ["rapidjson*", "stan_math", "*/lib/eigen*", "*/lib/boost*", "*/lib/sundials*/include"]
    includes = [HERE, prefix / "include", cmdstan / "stan/src"]
    includes += [path for pattern in libraries for path in (cmdstan / "stan/lib").glob(pattern)]
    build = ["g++", "-std=c++17", "-w", "-D_REENTRANT", "-DTBB_INTERFACE_NEW", *(f"-I{path}" for path in includes)]
    link = [*map(str, sorted(cmdstan.glob("stan/lib/*/lib/sundials*/lib/*.a"))), f"-L{prefix}/lib", "-ltbb"]
    subprocess.run([*build, "all.cpp", *link, f"-Wl,-rpath,{prefix}/lib"], cwd=folder, check=True)
    return [subprocess.check_output([folder / "a.out", name, HERE / "data.json"], text=True).strip() for name in names]


def main() -> None:
    files = {path: path.read_text().strip().split("\n\n") for path in sorted(HERE.glob("*.txt"))}
    open_cases = [case for cases in files.values() for case in cases if "\n-> " not in case]
    with tempfile.TemporaryDirectory() as folder:
        found = dict(zip(open_cases, answers(Path(sys.argv[1]).absolute(), Path(folder), open_cases), strict=True))
    for path, cases in files.items():
        path.write_text("\n\n".join(f"{case}\n-> {found[case]}" if case in found else case for case in cases) + "\n")


if __name__ == "__main__":
    main()
