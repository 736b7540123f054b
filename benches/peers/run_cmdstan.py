"""One fit by CmdStan, with its compilation, as a peer in a race."""

import logging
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
handover.finish(list(fit.column_names), fit.draws(), statistics.mean(chain["sampling"] for chain in fit.time))
