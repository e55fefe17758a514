"""Shows that each rule of check_layers.py rejects what it should, and nothing else."""

import contextlib
import io
import tempfile
import unittest
from pathlib import Path

from check_layers import find_violations, main

HEADERS = (
    "include/renshu/renshu.hpp",
    "include/renshu/nn/module.hpp",
    "src/core/system.hpp",
    "src/core/front/bytes.hpp",
    "src/ops/checks.hpp",
    "src/tasks/job.hpp",
    "cli/flags.hpp",
    "tests/ops/table.hpp",
)

ALLOWED = (
    ("src/ops/a.cpp", '"ops/checks.hpp"'),
    ("src/ops/a.cpp", '"core/system.hpp"'),
    ("src/optim/a.cpp", "<renshu/nn/module.hpp>"),
    ("include/renshu/renshu.hpp", "<renshu/nn/module.hpp>"),
    ("include/renshu/nn/a.hpp", "<string_view>"),
    ("src/tasks/a.cpp", '"tasks/job.hpp"'),
    ("src/c_api/a.cpp", "<renshu/c_api.h>"),
    ("include/renshu/c_api.h", "<stdint.h>"),
    ("cli/a.cpp", '"flags.hpp"'),
    ("cli/a.cpp", "<renshu/renshu.hpp>"),
    ("cli/a.cpp", '"core/front/bytes.hpp"'),
    ("cli/a.cpp", "<unistd.h>"),
    ("bench/ops/a.cpp", '"ops/table.hpp"'),
    ("src/backend/cpu/dnnl/a.cpp", "<oneapi/dnnl/dnnl.h>"),
    ("src/backend/cpu/simd/a.cpp", "<hwy/highway.h>"),
    ("src/core/a.cpp", "<sys/mman.h>"),
    ("tests/core/a.cpp", "<hwy/targets.h>"),
)

REJECTED = (
    ("src/core/a.cpp", '"ops/checks.hpp"', "ops is not one"),
    ("src/core/a.cpp", '"../ops/checks.hpp"', "ops is not one"),
    ("src/core/a.cpp", "<ops/checks.hpp>", "ops is not one"),
    ("src/data/a.cpp", "<renshu/nn/module.hpp>", "nn is not one"),
    ("include/renshu/ops/a.hpp", "<renshu/nn/module.hpp>", "nn is not one"),
    ("src/train/a.cpp", "<renshu/renshu.hpp>", "belong to a layer"),
    ("src/train/a.cpp", '"ops/table.hpp"', "belong to a layer"),
    ("src/misc/a.cpp", "<vector>", "belongs to no layer"),
    ("include/renshu/nn/a.hpp", "<fmt/core.h>", "only the standard library"),
    ("include/renshu/renshu.hpp", '"core/system.hpp"', "no private one"),
    ("src/tasks/a.cpp", '"core/system.hpp"', "its own files"),
    ("src/c_api/a.cpp", '"tasks/job.hpp"', "its own files"),
    ("src/tasks/a.cpp", "<renshu/c_api.h>", "c_api is not one"),
    ("cli/a.cpp", '"../src/tasks/job.hpp"', "its own files"),
    ("examples/a.cpp", '"../cli/flags.hpp"', "its own files"),
    ("examples/a.cpp", '"core/front/bytes.hpp"', "its own files"),
    ("src/ops/front/a.hpp", '"ops/checks.hpp"', "no private one"),
    ("bench/a.cpp", '"ops/table.hpp"', "its own files"),
    ("src/backend/cpu/a.cpp", "<dnnl.hpp>", "sees oneDNN"),
    ("src/backend/cpu/dnnl/a.cpp", '"hwy/highway.h"', "sees Highway"),
    ("src/backend/a.cpp", "<cuda_runtime_api.h>", "sees CUDA"),
    ("cli/a.cpp", "<cub/cub.cuh>", "sees CUDA"),
    ("src/io/a.cpp", "<unistd.h>", "sees the operating system"),
    ("src/io/a.cpp", "<sys/stat.h>", "sees the operating system"),
)


def violations_of(path: str, header: str) -> list[str]:
    return list(find_violations(dict.fromkeys(HEADERS, "") | {path: f"#include {header}\n"}))


class CheckLayersTest(unittest.TestCase):
    def test_allows(self) -> None:
        for path, header in ALLOWED:
            with self.subTest(path=path, header=header):
                self.assertEqual(violations_of(path, header), [])

    def test_rejects(self) -> None:
        for path, header, reason in REJECTED:
            with self.subTest(path=path, header=header):
                self.assertIn(reason, "\n".join(violations_of(path, header)))

    def test_exit_status(self) -> None:
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as output:
            root = Path(folder)
            self.assertEqual(main(root), 1, "an empty tree proves nothing")
            source = root / "src/io/a.cpp"
            source.parent.mkdir(parents=True)
            source.write_text("#include <vector>\n")
            self.assertEqual(main(root), 0)
            source.write_text("#include <vector>\n#include <fcntl.h>\n")
            self.assertEqual(main(root), 1)
        self.assertIn("src/io/a.cpp:2:", output.getvalue())


if __name__ == "__main__":
    unittest.main()
