"""One fit by CmdStan, with its compilation, as a peer in a race."""

import logging
import re
import shutil
import statistics
from pathlib import Path

import cmdstanpy

import handover

given = handover.settings()
cmdstanpy.utils.get_logger().setLevel(logging.ERROR)
scratch = Path(given["result"]).parent
program = shutil.copy(given["program"], scratch)
model = cmdstanpy.CmdStanModel(stan_file=program, stanc_options={"O1": True})
fit = model.sample(data=given["data"], output_dir=scratch, show_progress=False, **given["sample"])
texts = "".join(path.read_text() for path in scratch.glob("*.txt"))
sampling = statistics.mean(map(float, re.findall(r"(\S+) seconds \(Sampling\)", texts)))
handover.finish(list(fit.column_names), fit.draws().swapaxes(0, 1), sampling)
