"""The report of a fit or a sweep, and how results show in a notebook."""

from __future__ import annotations

import html

from manychain import _native
from manychain._types import Path


def preformatted(text: str) -> str:
    return f'<pre style="white-space: pre; overflow-x: auto">{html.escape(text)}</pre>'


class Report:
    """One self-contained page. It shows in a notebook."""

    def __init__(self, native: _native.Page, path: Path | None) -> None:
        self._native = native
        self._path = path
        if path is not None:
            self.save(path)

    def __repr__(self) -> str:
        return "<manychain.Report>" if self._path is None else f"<manychain.Report, saved in {self._path}>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script apart from the notebook's.
        frame = 'sandbox="allow-scripts allow-downloads" style="width: 100%; height: 80vh; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'

    @property
    def html(self) -> str:
        return self._native.html()

    @property
    def figures(self) -> dict[str, str]:
        """Each figure as SVG, by name."""
        return dict(self._native.figures())

    def save(self, path: Path) -> None:
        self._native.save(path)
