"""`python -m renshu`: says how to link C++ against this package, or else runs the renshu program."""

import sys

from . import _program

LIBRARIES = _program.PACKAGE / "lib"
ANSWERS = {
    "--cflags": f"-std=c++20 -I{_program.PACKAGE / 'include'}",
    "--libs": f"-L{LIBRARIES} -Wl,-rpath,{LIBRARIES} -lrenshu",
    "--cmake-dir": str(LIBRARIES / "cmake" / "renshu"),
}


def main() -> None:
    """Answers the questions on the command line, if it has nothing else."""
    questions = sys.argv[1:]
    if questions and all(question in ANSWERS for question in questions):
        print(*(ANSWERS[question] for question in questions))
        return
    if questions in ([], ["-h"], ["--help"]):
        print(f"To link C++ against this package: python -m renshu {' | '.join(ANSWERS)}\n", flush=True)
    _program.main()


if __name__ == "__main__":
    main()
