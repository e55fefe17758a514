"""Checks that every #include in the repository respects the layers."""

import posixpath
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

# A folder includes itself and the folders on earlier lines.
LAYERS = (
    ("core",),
    ("backend",),
    ("tensor", "modules"),
    ("ops",),
    ("io",),
    ("nn", "data"),
    ("optim", "vision", "text", "graph", "distributed"),
    ("train",),
    ("tasks",),
    ("c_api",),
)
LEVELS = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}

PUBLIC = "include/renshu/"
UMBRELLA = "include/renshu/renshu.hpp"
# These see the project as a user does: its public headers, and their own files.
FRONTS = ("src/tasks/", "src/c_api/", "cli/", "python/", "examples/", "bench/")
SHARES_TEST_CODE = "bench/ops/"
# What the library exports for our own fronts. It is not installed, and so not promised to anyone.
FOR_FRONTS = re.compile(r"src/[^/]+/front/")
USERS_CODE = ("examples/", "bench/")

CHECKED_FOLDERS = ("include", "src", "cli", "python", "examples", "bench")
SUFFIXES = {".cpp", ".hpp", ".c", ".h", ".cu", ".cuh"}


@dataclass(frozen=True)
class Confinement:
    """Within `scope`, only files under `home` may include the headers that match."""

    what: str
    headers: str
    home: str
    scope: str = ""


SYSTEM_CALL_HEADERS = (
    r"(sys|linux|asm|arpa|net|netinet)/.*|csignal|"
    r"(aio|dirent|dlfcn|execinfo|fcntl|fnmatch|ftw|glob|grp|ifaddrs|libgen|link|malloc|mqueue|netdb|poll|pthread|pwd|"
    r"sched|semaphore|signal|spawn|syscall|syslog|termios|unistd|utime|wordexp)\.h"
)
CONFINEMENTS = (
    Confinement("oneDNN", r"oneapi/dnnl/.*|(dnnl|mkldnn)\w*\.h(pp)?", "src/backend/cpu/dnnl/"),
    Confinement("Highway", r"hwy/(?!targets\.h).*", "src/backend/cpu/simd/"),
    # The benchmark uses this one to hold the library to AVX2.
    Confinement("Highway", r"hwy/targets\.h", "src/backend/cpu/simd/", scope="src/"),
    Confinement("MPI", r"mpi\.h", "src/modules/mpi/"),
    Confinement("CUDA", r"(cub|cuda|thrust)/.*|(cuda|cublas|cudnn|nccl)\w*\.h(pp)?", "src/modules/"),
    Confinement("the operating system", SYSTEM_CALL_HEADERS, "src/core/", scope="src/"),
)

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
STANDARD_HEADER = re.compile(r"[a-z_]+|(stdbool|stddef|stdint)\.h")


def layer_of(path: str) -> str | None:
    match = re.match(r"(?:src|include/renshu)/([^/]+)(/|\.h$)", path)
    return match[1] if match else None


def resolve(header: str, includer: str, project: Mapping[str, str]) -> str | None:
    """The project's file that `header` names, however it is spelled; None for an outside header."""
    for folder in (posixpath.dirname(includer), "include", "src", "tests", ""):
        path = posixpath.normpath(posixpath.join(folder, header))
        if path in project:
            return path
    # A generated public header is not in the tree.
    return f"include/{header}" if header.startswith("renshu/") else None


def judge_outside_header(includer: str, header: str) -> str | None:
    if includer.startswith("include/") and not STANDARD_HEADER.fullmatch(header):
        return "a public header includes only the standard library and other public headers"
    for rule in CONFINEMENTS:
        if re.fullmatch(rule.headers, header) and includer.startswith(rule.scope):
            return None if includer.startswith(rule.home) else f"only {rule.home} sees {rule.what}"
    return None


def judge_project_header(includer: str, included: str) -> str | None:
    if not included.startswith(PUBLIC):
        if includer.startswith("include/"):
            return "a public header includes no private one"
        is_for_fronts = FOR_FRONTS.match(included)
        if FOR_FRONTS.match(includer) and not is_for_fronts:
            return "a header for the fronts includes no private one"
        front = next((front for front in FRONTS if includer.startswith(front)), None)
        is_allowed = includer.startswith(SHARES_TEST_CODE) or (is_for_fronts and front not in USERS_CODE)
        if front and not included.startswith(front) and not is_allowed:
            return f"{front} includes only <renshu/...> and its own files"

    own, other = layer_of(includer), layer_of(included)
    if own is None or own == other or own not in LEVELS:
        return None
    if other is None or other not in LEVELS:
        return f"{own} includes only files that belong to a layer"
    if LEVELS[other] >= LEVELS[own]:
        return f"{own} includes only the layers before it, and {other} is not one"
    return None


def find_violations(project: Mapping[str, str]) -> Iterator[str]:
    """`project` maps each path from the repository's root to its text."""
    for path, text in sorted(project.items()):
        if not path.startswith(tuple(f"{folder}/" for folder in CHECKED_FOLDERS)):
            continue
        if path.startswith(("src/", "include/")) and path != UMBRELLA and layer_of(path) not in LEVELS:
            yield f"{path}: belongs to no layer; move it, or add its folder to LAYERS in scripts/check_layers.py"
        for number, line in enumerate(text.splitlines(), start=1):
            if match := INCLUDE.match(line):
                included = resolve(match[1], path, project)
                problem = judge_project_header(path, included) if included else judge_outside_header(path, match[1])
                if problem:
                    yield f"{path}:{number}: {line.strip()}: {problem}"


def read_project(root: Path) -> dict[str, str]:
    paths = (path for folder in (*CHECKED_FOLDERS, "tests") for path in (root / folder).rglob("*"))
    return {
        path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in paths if path.suffix in SUFFIXES
    }


def main(root: Path) -> int:
    project = read_project(root)
    violations = list(find_violations(project)) if project else [f"{root}: holds no C++ to check"]
    for violation in violations:
        print(violation)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main(Path(__file__).resolve().parent.parent))
