"""The comparisons on the CPU."""

from collections.abc import Iterable, Iterator

import ours
import race
import table
from cases import Case
from race import Form
from tools import CORES

ESS = 10_000
# A dense metric needs more warm-up draws than parameters.
MOST_DENSE = 100


def forms(dimension: int, seed: int) -> Iterator[Form]:
    """One chain for each core wastes the least on warm-up, and so does half of Stan's usual warm-up."""
    metrics = ["diag_e", "dense_e"] if dimension <= MOST_DENSE else ["diag_e"]
    for metric in metrics:
        sample = {"chains": CORES, "warmup": 500, "samples": 1000, "metric": metric, "seed": seed}
        yield Form(f"stanli, {metric}", "run_stanli.py", {"fast_math": True, "sample": sample})
    for metric in metrics:
        sample = {"chains": CORES, "iter_warmup": 500, "iter_sampling": 1000, "metric": metric, "seed": seed}
        yield Form(f"CmdStan, {metric}", "run_cmdstan.py", {"sample": sample})


def to_target(cases: Iterable[Case], seed: int) -> None:
    """A cold process to 10,000 effective draws of the worst parameter, against the best peer."""
    table.heading("Case", "manychain, s", "Best peer, s", "Ratio", "Its form")
    ratios = []
    for case in cases:
        fit = ours.fit(case, "--device", "cpu", "--ess", str(ESS), "--seed", str(seed))
        if not fit.converged:
            raise RuntimeError(f"manychain did not converge on {case.name}")
        seconds, label = race.fastest(case, forms(len(fit.answer.figures), seed), ESS, fit.answer)
        ratios.append(seconds / fit.seconds)
        table.row(case.name, fit.seconds, seconds, ratios[-1], label)
    table.ratios(ratios)


def by_default(cases: Iterable[Case], seed: int) -> None:
    """Cold fits with default settings, against stanli's four chains of 1,000 draws, whatever their ESS."""
    table.heading("Posterior", "manychain, s", "stanli, s", "Ratio", "Our ESS", "Its ESS", "Remark")
    ratios = []
    for case in cases:
        fit = ours.fit(case, "--device", "cpu", "--seed", str(seed))
        lap = race.run(case, Form("stanli", "run_stanli.py", {"fast_math": False, "sample": {"seed": seed}}))
        assert lap is not None
        ratios.append(lap.seconds / fit.seconds)
        remark = (lap.answer.fault(fit.answer) or "") if fit.converged else "flagged by manychain"
        table.row(case.name, fit.seconds, lap.seconds, ratios[-1], round(fit.answer.ess), round(lap.answer.ess), remark)
    table.ratios(ratios)
