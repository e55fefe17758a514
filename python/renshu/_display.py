"""Pieces of HTML for a notebook. Users' text stays text in them."""

import base64
import html
from collections.abc import Iterable, Sequence

MOST_SHOWN = 20


def framed(page: str) -> str:
    """A whole page, in a frame that keeps its styles apart from the notebook's."""
    style = "width:100%;height:640px;border:0;resize:vertical"
    return f'<iframe sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def table(header: Sequence[str], rows: Iterable[Sequence[str]], count: int) -> str:
    """The first rows of `count`."""

    def line(tag: str, cells: Sequence[str]) -> str:
        return (
            "<tr>" + "".join(f'<{tag} style="text-align:left">{html.escape(cell)}</{tag}>' for cell in cells) + "</tr>"
        )

    body = "".join(line("td", row) for row, _ in zip(rows, range(MOST_SHOWN), strict=False))
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>{remainder(count)}"


def remainder(count: int) -> str:
    return f"<p>and {count - MOST_SHOWN:,} more</p>" if count > MOST_SHOWN else ""


def image_tag(jpeg: bytes) -> str:
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    return f'<img alt="" style="max-width:49%;display:inline" src="{source}">'


def swatch(color: Sequence[int], text: str) -> str:
    square = f'<span style="color:#{bytes(color).hex()}">&#9632;</span>'
    return f'<span style="white-space:nowrap;margin-right:1em">{square} {html.escape(text)}</span>'
