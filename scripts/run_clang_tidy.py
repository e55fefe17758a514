"""Runs clang-tidy in parallel, and skips a source that has passed before with the same inputs in any clone.

Most of its time goes to the system's headers, so neighbouring sources are first checked joined into one. Any that this
does not clear, for a finding or for a name that two of them use, is checked again without the others.
"""

import argparse
import bisect
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CLANG = "clang++-19"
CLANG_TIDY = "clang-tidy-19"
EXTRA_FLAGS = [
    # The flags are GCC's, and warnings are the build's concern.
    "-w",
    # Highway's passes for the other targets come through a system header, where findings are dropped anyway.
    "-DHWY_COMPILE_ONLY_STATIC",
]
# Only a benchmark compiles this, against headers that linting should not need.
UNCHECKED = {"bench/peer_mnist.cpp"}
# These are built, and so checked, only where there is a CUDA toolkit.
NEED_TOOLKIT = ("src/modules/cuda/driver/", "tests/modules/libraries_test.cpp")
FILE_START = re.compile(rb'\n# 1 "([^"]+)"')
MOST_JOINED = 14


def borrow_openmp_header() -> list[str]:
    """Flags for GCC's omp.h, since the package with Clang 19's conflicts with that of any other Clang."""
    folder = subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()
    # Clang does not know the form of this attribute that names a deallocator.
    return ["-idirafter", folder, "-D__malloc__(...)="]


def read_flags(build: Path) -> dict[str, list[str]]:
    """Maps each source to its flags. All paths in the repository become relative, so that clones agree."""
    root = str(Path.cwd())
    # The root where a path begins: alone, after an option such as -I, or as a macro's value.
    leading_root = re.compile(rf'(^|^-[A-Za-z]+|="?){re.escape(root)}(/|(?="|$))')
    extra_flags = EXTRA_FLAGS + borrow_openmp_header()
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        # CMake writes: COMPILER FLAG... -o OBJECT -c SOURCE
        words = shlex.split(entry["command"])
        kept = [word for word in words[1 : words.index("-o")] if word != "-Werror"]
        relative = [leading_root.sub(lambda match: match[1] + ("" if match[2] else "."), word) for word in kept]
        language = ["-x", "c"] if entry["file"].endswith(".c") else []
        flags[entry["file"].removeprefix(f"{root}/")] = relative + extra_flags + language
    return flags


def describe_tool() -> bytes:
    """The version and all the settings; a header takes its naming rules from its own folder's."""
    version = subprocess.check_output([CLANG_TIDY, "--version"]).splitlines()
    settings = sorted(path for path in Path().rglob(".clang-tidy") if path.parts[0] != "build")
    parts = [line for line in version if b"version" in line]
    return b"\0".join(parts + [bytes(path) + path.read_bytes() for path in settings])


@dataclass(frozen=True)
class Source:
    path: str
    flags: tuple[str, ...]
    parts: frozenset[str]  # the files that it is made of
    receipt: Path  # exists once it has passed


def read_source(path: str, flags: list[str], tool: bytes, cache: Path) -> Source:
    # Unlike plain -E, this keeps comments and macros, which the checks also read.
    text = subprocess.run([CLANG, "-E", "-frewrite-includes", *flags, path], stdout=subprocess.PIPE, check=False).stdout
    parts = {path} | {os.path.normpath(os.fsdecode(part)) for part in FILE_START.findall(text)}
    key = hashlib.sha256(b"\0".join([tool, shlex.join([path, *flags]).encode(), text]))
    return Source(path, tuple(flags), frozenset(parts), cache / key.hexdigest())


def neighbours(sources: list[Source]) -> Iterator[list[Source]]:
    """Groups that share a folder, and so their settings, and their flags."""
    groups = defaultdict(list)
    for source in sources:
        # Each C source is a program, and Highway includes a source again by its name.
        is_alone = source.path.endswith(".c") or "HWY_TARGET_INCLUDE" in Path(source.path).read_text(encoding="utf-8")
        groups[source.path if is_alone else str(Path(source.path).parent), source.flags].append(source)
    for group in groups.values():
        count = -(-len(group) // MOST_JOINED)
        yield from (group[first::count] for first in range(count))


def join(group: list[Source]) -> tuple[str, list[int]]:
    """The text of all, and the line on which each starts. What an earlier one has included is left out."""
    lines: list[str] = []
    starts = []
    for source in group:
        included = {line for line in lines if line.startswith("#include")}
        starts.append(len(lines) + 1)
        own = Path(source.path).read_text(encoding="utf-8").split("\n")
        lines += ["" if line in included else line for line in own]
    return "\n".join(lines), starts


def run_joined(tool: list[str], group: list[Source], flags: list[str]) -> list[Source]:
    """Runs `tool` on the joined text, shown to it in the first one's place. Returns those that it objects to."""
    text, starts = join(group)
    first = str(Path(group[0].path).absolute())
    with tempfile.TemporaryDirectory() as folder:
        joined, overlay = Path(folder, "joined.cpp"), Path(folder, "overlay.json")
        joined.write_text(text, encoding="utf-8")
        root = {"type": "file", "name": first, "external-contents": str(joined)}
        overlay.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": [root]}), encoding="utf-8")
        shown = [f"--vfsoverlay={overlay}", first, "--"] if tool[0] == CLANG_TIDY else [f"-ivfsoverlay{overlay}", first]
        result = subprocess.run([*tool, *shown, *flags], capture_output=True, check=False)
    if has_passed(result):
        return []
    places = re.findall(rb"^(.+?):(\d+):\d+: (?:fatal )?error", result.stdout + result.stderr, re.MULTILINE)
    if not places or any(str(Path(os.fsdecode(path)).absolute()) != first for path, _ in places):
        return group
    blamed = {bisect.bisect(starts, int(line)) - 1 for _, line in places}
    return [group[index] for index in sorted(blamed)]


def has_passed(result: subprocess.CompletedProcess[bytes]) -> bool:
    # A broken .clang-tidy is reported on stderr, and the defaults are used with a status of 0.
    return result.returncode == 0 and b"Error parsing" not in result.stderr


def check_alone(source: Source) -> None:
    result = subprocess.run([CLANG_TIDY, "--quiet", source.path, "--", *source.flags], capture_output=True, check=False)
    if has_passed(result):
        source.receipt.touch()
    else:
        print((result.stdout + result.stderr).decode(errors="replace"), end="", flush=True)


def check(group: list[Source]) -> None:
    """Leaves a receipt for each source that passes."""
    if len(group) == 1:
        check_alone(group[0])
        return
    flags = list(group[0].flags)
    if clashing := run_joined([CLANG, "-fsyntax-only", "-ferror-limit=0"], group, flags):
        rest = [source for source in group if source not in clashing]
        for part in (rest, clashing) if rest else (group[::2], group[1::2]):
            check(part)
        return
    suspects = run_joined([CLANG_TIDY, "--quiet"], group, flags)
    for source in group:
        if source in suspects:
            check_alone(source)
        else:
            source.receipt.touch()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder that holds compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="the folder that remembers what has passed")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", nargs="+", help="from the repository's root; a header stands for its includers")
    options = parser.parse_args()

    flags = read_flags(options.build)
    wanted = frozenset(options.files) - UNCHECKED
    if not any(path.startswith(NEED_TOOLKIT) for path in flags):
        wanted = frozenset(file for file in wanted if not file.startswith(NEED_TOOLKIT))
    wants_headers = any(not file.endswith((".cpp", ".c")) for file in wanted)
    paths = [path for path in flags if path in wanted or wants_headers]

    options.cache.mkdir(parents=True, exist_ok=True)
    tool = describe_tool()
    with ThreadPoolExecutor(options.jobs) as pool:
        read = pool.map(lambda path: read_source(path, flags[path], tool, options.cache), paths)
        sources = [source for source in read if source.parts & wanted]
        changed = [source for source in sources if not source.receipt.exists()]
        list(pool.map(check, sorted(neighbours(changed), key=len, reverse=True)))

    unused = sorted(wanted.difference(*(source.parts for source in sources)))
    for file in unused:
        print(f"{file}: nothing that CMake builds uses this file, so it cannot be checked")
    failed = sum(not source.receipt.exists() for source in changed)
    print(f"{len(changed) - failed} passed, {len(sources) - len(changed)} unchanged, {failed + len(unused)} failed")
    return 1 if failed or unused else 0


if __name__ == "__main__":
    sys.exit(main())
