"""One fit by stanli, as a peer in a race."""

import contextlib
import io
import re
import statistics

import stanli

import handover

given = handover.settings()
model = stanli.Model(given["program"], data=given["data"], fast_math=given["fast_math"])
with contextlib.redirect_stdout(io.StringIO()) as progress:
    fit = model.sample(**given["sample"], refresh=1_000_000)
sampling = statistics.mean(map(float, re.findall(r"(\S+) seconds \(Sampling\)", progress.getvalue())))
handover.finish(fit.names, fit.draws(), sampling)
