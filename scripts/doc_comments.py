"""Reads the doc comments of the public headers, which are also the docstrings of the Python package."""

import argparse
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HEADERS = Path(__file__).resolve().parents[1] / "include" / "renshu"
TYPE_OPENING = re.compile(r"(?:struct|class|enum class) (?:RENSHU_API )?(\w+)")


@dataclass(frozen=True)
class Declaration:
    """Something that a header declares and comments on."""

    owner: str  # the class around it, or ""
    name: str
    code: str
    comment: str

    @property
    def key(self) -> str:
        return f"{self.owner}::{self.name}" if self.owner else self.name


def declared_name(code: str) -> str:
    if operator := re.search(r"operator(\(\)|[^(]+)", code):
        return operator[0]
    while (plainer := re.sub(r"<[^<>]*>", "", code)) != code:
        code = plainer
    code = re.sub(r"^template\s*(requires\s*(\(.*?\)|\S+))?", "", code).strip()
    if opening := TYPE_OPENING.match(code):
        return opening[1]
    named = re.search(r"(\w+)\s*[(={;,]", code + ";")
    return named[1] if named else ""


def declarations_in(header: Path) -> Iterator[Declaration]:
    owner = ""
    comment: list[str] = []
    code = ""
    for line in header.read_text(encoding="utf-8").splitlines():
        text = line.strip()
        if line.startswith("}"):
            owner = ""
        if text.startswith("///"):
            comment.append(text[4:])
            continue
        text, _, trailing = text.partition("///<")
        code = f"{code} {text.strip()}".strip()
        if code and not trailing and not re.search(r"[;{}:]$|^#|//", code):
            continue
        if trailing or comment:
            yield Declaration(owner, declared_name(code), code, trailing.strip() or "\n".join(comment))
        if (opening := TYPE_OPENING.match(line)) and line.endswith("{"):
            owner = opening[1]
        comment, code = [], ""


def for_python(comment: str) -> str:
    """The comment without its C++ examples, and in Python's words."""
    prose = "\n".join(line for line in comment.splitlines() if not line.startswith("    "))
    return re.sub(r"\n{3,}", "\n\n", prose).strip().replace("Throws", "Raises").replace("throws", "raises")


def docstrings() -> dict[str, str]:
    """By names such as "conv2d" and "Tensor::size". The option `stride` of a function is "conv2d/stride"."""
    declarations = [found for header in sorted(HEADERS.rglob("*.hpp")) for found in declarations_in(header)]
    table: dict[str, str] = {}
    for declaration in declarations:
        table.setdefault(declaration.key, for_python(declaration.comment))
        options = re.findall(r"(\w+(?:Options|Config))&? \w+ ?[=,)]", declaration.code)
        for field in declarations if options else []:
            if field.owner in options:
                table.setdefault(f"{declaration.key}/{field.name}", for_python(field.comment).replace("\n", " "))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", type=Path, required=True, help="the C++ source to write")
    rows = "".join(f"  {{{json.dumps(key)}, {json.dumps(text)}}},\n" for key, text in sorted(docstrings().items()))
    parser.parse_args().table.write_text(
        '#include "binding/docstrings.hpp"\n'
        f"static constexpr renshu::python::DocComment all[]{{\n{rows}}};\n"
        "std::span<const renshu::python::DocComment> renshu::python::doc_comments() { return all; }\n",
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
