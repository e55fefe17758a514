"""Sends the library's printing to Python's streams, and in a notebook its progress to one line that changes."""

import html
import sys
from typing import Any

from . import _core


def _write(stream: Any, text: str) -> None:
    stream.write(text)
    stream.flush()


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class NotebookLine:
    """An output of the running cell, which is replaced by each new text and emptied at the end."""

    def __init__(self) -> None:
        self.handle: Any = None

    def __call__(self, text: str) -> None:
        shown = {"text/plain": text, "text/html": f"<pre>{html.escape(text)}</pre>"} if text else {"text/plain": ""}
        if self.handle is not None:
            self.handle.update(shown, raw=True)
        elif text:
            self.handle = sys.modules["IPython.display"].display(shown, raw=True, display_id=True)
        if not text:
            self.handle = None


def install() -> None:
    _core._set_console_sink(
        out=lambda text: _write(sys.stdout, text),
        err=lambda text: _write(sys.stderr, text),
        status=NotebookLine() if _in_notebook() else None,
    )
