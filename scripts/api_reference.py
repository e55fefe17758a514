"""Writes docs/api/ from the doc comments of the public headers. With --check it only says whether that is current."""

import argparse
import re
import sys
from pathlib import Path

from doc_comments import HEADERS, TYPE_OPENING, Declaration, declarations_in

FOLDER = HEADERS.parents[1] / "docs" / "api"
NOTICE = "<!-- Written by scripts/api_reference.py. Change the headers instead. -->\n"


def signature(code: str) -> str:
    """Without the body, or what only the linker needs."""
    code = re.sub(r"(?<!#define )RENSHU_API |\s+//.*", "", code)
    if TYPE_OPENING.match(code):
        return code.removesuffix(" {").removesuffix(";")
    return re.sub(r"(\)(?: const)?&*(?: noexcept)?(?: override)?)(?: : | \{).*", r"\1", code).rstrip(";,")


def prose(comment: str) -> str:
    """On one line, without examples. Outside of code spans nothing may pass for markup."""
    text = " ".join(line for line in comment.splitlines() if line and not line.startswith("    "))
    return "".join(
        part if part.startswith("`") else re.sub(r"([<*\[])", r"\\\1", part) for part in re.split("(`[^`]*`)", text)
    )


def entry(declaration: Declaration) -> str:
    return f"{'  ' if declaration.owner else ''}- `{signature(declaration.code)}`: {prose(declaration.comment)}\n"


def section(header: Path) -> str:
    """A header's own remarks, and then its declarations."""
    remarks = re.findall(r"(?:^// .*\n)+", header.read_text(encoding="utf-8"), re.M)
    notes = "".join(f"{prose(re.sub(r'(?m)^// ?', '', remark))}\n\n" for remark in remarks)
    return f"\n## `<renshu/{header.relative_to(HEADERS)}>`\n\n{notes}" + "".join(map(entry, declarations_in(header)))


def pages() -> dict[Path, str]:
    parts = sorted(folder for folder in HEADERS.iterdir() if folder.is_dir())
    written = {
        FOLDER / f"{part.name}.md": f"{NOTICE}# {part.name}\n" + "".join(map(section, sorted(part.rglob("*.hpp"))))
        for part in parts
    }
    links = "".join(
        f"| [{part.name}]({part.name}.md) | {', '.join(header.stem for header in sorted(part.rglob('*.hpp')))} |\n"
        for part in parts
    )
    written[FOLDER / "README.md"] = (
        f"{NOTICE}# API reference\n\nAll is in the namespace `renshu`, and `<renshu/renshu.hpp>` includes it. "
        f"The [C API](../c-api.md) has a page of its own.\n\n| part | headers |\n| --- | --- |\n{links}"
    )
    return written


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    wanted = pages()
    found = {page: page.read_text(encoding="utf-8") for page in FOLDER.glob("*.md")}
    if parser.parse_args().check:
        if found != wanted:
            print("docs/api is out of date; run scripts/lint --fix", file=sys.stderr)
        return int(found != wanted)
    FOLDER.mkdir(exist_ok=True)
    for page in found.keys() - wanted.keys():
        page.unlink()
    for page, text in wanted.items():
        page.write_text(text, encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
