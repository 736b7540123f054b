"""Shows what a run is doing: as a bar in a notebook, and as a line on a terminal."""

from __future__ import annotations

import logging
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from manychain.errors import Interrupted, UntrustedWarning

if TYPE_CHECKING:
    from manychain import Fit, Sweep

Progress: TypeAlias = bool | Callable[[str, int, int | None], object]

# Quicker runs show nothing.
QUIET_SECONDS = 0.3

log = logging.getLogger("manychain")


def distrust(what: str, problems: Sequence[str]) -> None:
    """Warns of any problems, at the line that called into the package."""
    if not problems:
        return
    frame = sys._getframe()
    while frame.f_back and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        frame = frame.f_back
    message = "\n- ".join([f"Do not trust this {what}.", *problems])
    # With no registry, a line that fails again in the same way warns again.
    module = frame.f_globals.get("__name__", "__main__")
    warnings.warn_explicit(message, UntrustedWarning, frame.f_code.co_filename, frame.f_lineno, module)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and getattr(ipython.get_ipython(), "kernel", None) is not None


class Watcher:
    """What the native module tells of a run. It sets `stopped_by` to the exception that it stopped the run for."""

    def __init__(self, progress: Progress) -> None:
        self.stopped_by: BaseException | None = None
        self._progress = progress
        self._start = time.monotonic()
        self._bar: Any = None
        self._width = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.update({"text/plain": "", "text/html": ""}, raw=True)
        if self._width:
            print(" " * self._width, end="\r", file=sys.stderr, flush=True)

    def note(self, text: str) -> None:
        log.warning("note: %s", text)

    def update(self, activity: str, done: int, total: int | None) -> None:
        seconds = time.monotonic() - self._start
        if callable(self._progress):
            self._progress(activity, done, total)
        elif self._progress and seconds > QUIET_SECONDS:
            text = f"{activity}: {done:,}" + (f" of {total:,}" if total else "") + f" ({seconds:.0f} s)"
            if _in_notebook():
                self._show_bar(text, f'value="{done}" max="{total}"' if total else "")
            elif sys.stderr is not None and sys.stderr.isatty():
                self._width = max(self._width, len(text))
                print(text.ljust(self._width), end="\r", file=sys.stderr, flush=True)

    def _show_bar(self, text: str, extent: str) -> None:
        forms = {"text/plain": text, "text/html": f"<progress {extent}></progress> {text}"}
        if self._bar is None:
            self._bar = sys.modules["IPython.display"].display(forms, raw=True, display_id=True)
        else:
            self._bar.update(forms, raw=True)

    def raise_if_stopped(self, result: Fit | Sweep) -> None:
        if isinstance(self.stopped_by, KeyboardInterrupt):
            raise Interrupted(result) from None
        if self.stopped_by is not None:
            raise self.stopped_by
