"""Checks that the headers still declare all that a release did, and that structs have only grown at the end."""

import argparse
import re
import sys
from collections.abc import Iterator

from doc_comments import HEADERS, declarations_in

RELEASES = HEADERS.parents[1] / "tests" / "compat"


def current_lines() -> list[str]:
    """A line for each name, and for each struct or enum one with its members in order."""
    names = set(re.findall(r"\b(?:renshu_|RENSHU_(?!C_API))\w+", (HEADERS / "c_api.h").read_text(encoding="utf-8")))
    members: dict[str, list[str]] = {}
    for header in HEADERS.rglob("*.hpp"):
        names.add(f"<renshu/{header.relative_to(HEADERS)}>")
        structs = set()
        for found in declarations_in(header):
            if found.code.startswith("#"):
                continue
            is_type = found.code.startswith(("struct", "enum"))
            if is_type:
                structs.add(found.name)
            if one_line := re.match(r"enum .*\{(.+)\}", found.code):
                members[found.key] = re.findall(r"\w+", one_line[1])
            is_function = re.search(rf"\b{re.escape(found.name)}\(", found.code)
            if found.owner in structs and not is_function and not is_type:
                members.setdefault(found.owner, []).append(found.name)
            elif found.name:
                names.add(found.key.replace(" ", ""))
    return sorted(names) + sorted(f"{owner}: {' '.join(fields)}" for owner, fields in members.items())


def losses(released: list[str], current: list[str]) -> Iterator[str]:
    """The released lines with whose words no current one begins."""
    beginnings = {" ".join(words[:count]) for words in map(str.split, current) for count in range(1, len(words) + 1)}
    return (line for line in released if line not in beginnings)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", action="store_true", help="print the list for a new release instead")
    current = current_lines()
    if parser.parse_args().list:
        print(*current, sep="\n")
        return 0
    lists = sorted(RELEASES.glob("*/names/cpp.txt"))
    problems = [
        f"release {file.parents[1].name} promised: {line}"
        for file in lists
        for line in losses(file.read_text(encoding="utf-8").splitlines(), current)
    ]
    if not lists:
        problems.append(f"{RELEASES} holds no list of names")
    for problem in problems:
        print(problem, file=sys.stderr)
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
