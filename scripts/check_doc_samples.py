"""Compiles the C++ and C samples of the README and of docs/, so that none outlives the API that it shows.

With --python it prints the Python samples as one program instead, for mypy to check against the built package.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# What the samples take for granted.
CPP_SURROUNDINGS = """
#include <iostream>
#include <renshu/renshu.hpp>
namespace rs = renshu;
struct Mlp : rs::Layer { rs::Tensor forward(const rs::Tensor&) override; rs::Tensor encode(rs::Tensor, rs::Tensor); };
extern std::shared_ptr<Mlp> model, network, generator, critic;
extern std::shared_ptr<rs::TextEncoder> encoder;
extern rs::Tensor x, w, weight, loss, ids, mask, masks, images, labels, example_input;
extern rs::Batch batch;
extern rs::Dataset train, test;
extern rs::Iterator batches, test_batches;
extern rs::Optimizer optimizer;
extern rs::Trainer trainer;
extern struct Log { void write(std::string_view, std::string_view); } my_log;
extern std::int64_t step;
rs::Tensor generate();
rs::Tensor critic_loss(const rs::Batch&);
std::string describe(const rs::Batch&);
namespace samples { extern rs::LogReport log; }
"""
C_SURROUNDINGS = """
#include <renshu/c_api.h>
void check(renshu_status*);
extern float floats[3 * 224 * 224];
extern int wants_to_stop;
"""
FUNCTION = re.compile(r"^(?!for|if|while|try|struct|const)\w[\w: ]* \w+\([^\n]*\) \{\n.*?^\}\n", re.M | re.S)


@dataclass(frozen=True)
class Sample:
    """A fenced block of a page."""

    page: Path
    line: int
    language: str
    code: str

    def placed(self, code: str, offset: int = 0) -> str:
        """With a mark by which the compiler names the page's own line."""
        return f'\n#line {self.line + offset} "{self.page.relative_to(ROOT)}"\n{code}\n'

    def as_definitions(self, name: str) -> str:
        """Its functions, and then its statements as the body of one more. A whole program needs no such care."""
        if "int main(" in self.code:
            return self.placed(self.code.replace("int main(", "void program("))
        functions = [
            self.placed(found[0], self.code.count("\n", 0, found.start())) for found in FUNCTION.finditer(self.code)
        ]
        statements = FUNCTION.sub(lambda found: "\n" * found[0].count("\n"), self.code)
        return f"{''.join(functions)}int {name}(void) {{{self.placed(statements)}return 0; }}\n"


def samples() -> Iterator[Sample]:
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        text = page.read_text(encoding="utf-8")
        for found in re.finditer(r"^```(cpp|c|python)\n(.*?)^```", text, re.M | re.S):
            yield Sample(page, text.count("\n", 0, found.start(2)) + 1, found[1], found[2])


def compiles(source: str, *command: str) -> bool:
    flags = ["-fsyntax-only", "-Werror", "-I", str(ROOT / "include"), "-"]
    return subprocess.run([*command, *flags], input=source, text=True, check=False).returncode == 0


def main() -> int:
    if sys.argv[1:] == ["--python"]:
        print("import renshu as rs", *(sample.code for sample in samples() if sample.language == "python"), sep="\n")
        return 0
    cpp, c = CPP_SURROUNDINGS, C_SURROUNDINGS
    for number, sample in enumerate(samples()):
        if sample.language == "python":
            compile("\n" * (sample.line - 1) + sample.code, sample.page, "exec")
        elif sample.language == "c":
            c += sample.as_definitions(f"sample_{number}")
        else:
            cpp += f"namespace samples::number_{number} {{{sample.as_definitions('sample')}}}\n"
    results = [compiles(cpp, "clang++-19", "-xc++", "-std=c++20"), compiles(c, "clang-19", "-xc", "-std=c99")]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
