from __future__ import annotations

import os
from typing import Any

from ._command import run


class Report(dict[str, Any]):
    """The JSON report. As the last value of a notebook's cell, it shows the viewer."""

    def __init__(self, arguments: list[str]) -> None:
        import json

        super().__init__(json.loads(run("report", "--json", *arguments)))
        self._arguments = arguments

    def html(self) -> str:
        """The viewer, as one page."""
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "page.html")
            run("view", "--no-open", "-o", path, *self._arguments)
            with open(path, encoding="utf-8") as page:
                return page.read()

    def _repr_html_(self) -> str:
        from html import escape

        # The sandbox keeps the page apart from the notebook and its server.
        return (f'<iframe title="coldtrace" sandbox="allow-scripts" srcdoc="{escape(self.html())}" '
                'style="width: 100%; height: 900px; border: 0"></iframe>')


def report(*paths: str | os.PathLike[str], step: str | None = None, request: str | None = None,
           warmup_until: str | None = None, hang_after: str | None = None) -> Report:
    """Analyses traces, or folders of them. The options are those of `coldtrace report`."""
    options = {"step": step, "request": request, "warmup-until": warmup_until, "hang-after": hang_after}
    flags = [f"--{name}={value}" for name, value in options.items() if value]
    return Report([*flags, *(os.path.abspath(os.path.expanduser(path)) for path in paths)])
