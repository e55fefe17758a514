import importlib.util
import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import renshu as rs

PACKAGE = Path(rs.__file__).parent

SESSION_PROGRAM = """
#include <iostream>
#include <renshu/graph/session.hpp>
#include <renshu/tensor/creation.hpp>
int main(int, char** argv) { std::cout << renshu::Session{argv[1]}.run(renshu::tensor({{1.0, 2.0}}))[0].item(); }
"""


def output_of(*command):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def answer(*questions):
    return output_of(sys.executable, "-m", "renshu", *questions)


def test_importing_says_nothing_and_loads_neither_numpy_nor_a_card(python):
    code = """
        import sys
        loaded = open("/proc/self/maps").read()
        assert "librenshu.so" in loaded and "cuda" not in loaded and "numpy" not in sys.modules
    """
    result = python(code, preamble="import renshu\n")
    assert result.stdout + result.stderr == ""


def test_the_program_is_installed():
    assert rs.__version__ in output_of(Path(sys.executable).with_name("renshu"), "--version")
    assert "cpu" in answer("devices")


@pytest.mark.parametrize("way", ["flags", "cmake"])
def test_cpp_links_against_the_package(way):
    rs.export_onnx(rs.Linear(2, 1, weight_init=rs.init.constant(7)), rs.ones((2, 2)), "model.onnx")
    Path("main.cpp").write_text(SESSION_PROGRAM)
    if way == "flags":
        output_of("c++", *answer("--cflags").split(), "main.cpp", *answer("--libs").split(), "-o", "main")
    else:
        Path("CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.25)\nproject(user CXX)\nfind_package(renshu REQUIRED)\n"
            "add_executable(main main.cpp)\ntarget_link_libraries(main renshu::renshu)\n"
        )
        output_of("cmake", "-G", "Ninja", f"-Drenshu_DIR={answer('--cmake-dir')}", ".")
        output_of("cmake", "--build", ".")
    assert output_of("./main", "model.onnx") == "21"


def test_the_wheel_needs_only_the_systems_basic_libraries():
    if not PACKAGE.with_name("renshu.libs").exists():
        pytest.skip("this is not the wheel of scripts/build-wheel")
    lines = [
        line.split()
        for file in (*PACKAGE.rglob("*.so"), PACKAGE / "bin/renshu")
        for line in output_of("ldd", file).splitlines()
    ]
    outside = {words[0].split(".so")[0] for words in lines if "=>" in words and not words[2].startswith(str(PACKAGE))}
    assert outside <= {"libc", "libdl", "libgcc_s", "libm", "libpthread", "libresolv", "librt", "libstdc++", "libz"}
    assert not [file for file in PACKAGE.parent.glob("renshu*/**/libcu*") if not file.name.startswith("libcurl")]


def test_the_cuda_module_looks_where_pip_puts_nvidias_libraries():
    module = PACKAGE / "lib/librenshu-cuda.so"
    if not module.exists():
        pytest.skip("the package was built without a CUDA toolkit")
    (paths,) = (line.split()[1] for line in output_of("objdump", "-p", module).splitlines() if "PATH" in line)
    folders = {Path(path.replace("$ORIGIN", str(module.parent))).resolve() for path in paths.split(":")}
    assert {PACKAGE.resolve().with_name("nvidia") / name / "lib" for name in ("cu13", "cublas", "cudnn")} <= folders


def test_everything_public_has_a_docstring():
    def is_documented(value):
        lines = (inspect.getdoc(value) or "").splitlines()
        return any(line and "->" not in line for line in lines)

    public = {name: value for name, value in vars(rs).items() if not name.startswith("_") and callable(value)}
    for name, kind in list(public.items()):
        if isinstance(kind, type) and kind is not rs.DType:
            members = {f"{name}.{member}": value for member, value in vars(kind).items() if not member.startswith("_")}
            public |= {key: value for key, value in members.items() if callable(value) or isinstance(value, property)}
    assert len(public) > 400
    assert [name for name, value in public.items() if not is_documented(value)] == []
    assert "dilation: The step between the elements of a window" in rs.conv2d.__doc__


def test_the_mnist_example_gives_the_bits_of_the_cpp_one(repository):
    program = os.environ.get("RENSHU_CPP_EXAMPLE")
    if program is None:
        pytest.skip("RENSHU_CPP_EXAMPLE does not name the program built from examples/mnist.cpp")
    output_of(program, "0.05")
    shutil.move("result", "cpp")
    output_of(sys.executable, repository / "examples/mnist.py", "--epoch", "0.05")
    ours, theirs = (rs.load_bundle(f"{folder}/snapshot_iter_30").tensors for folder in ("result", "cpp"))
    names = [name for name in theirs if name.startswith("updater/")]
    assert len(names) > 18
    assert [name for name in names if ours[name].numpy().tobytes() != theirs[name].numpy().tobytes()] == []


USES = {
    "torch": """
x = torch.ones(300, 300)
assert rs.from_dlpack(x).numpy().ctypes.data == x.data_ptr() == torch.from_dlpack(rs.from_dlpack(x)).data_ptr()
assert (x @ x)[0, 0].item() == (rs.tensor(x) @ x)[0, 0].item() == 300
assert torch.nn.functional.conv2d(x[None, None], x[None, None, :3, :3])[0, 0, 0, 0] == 9
""",
    "tensorflow": """
x = tensorflow.ones((300, 300))
assert (x @ x)[0, 0] == (rs.tensor(x) @ rs.tensor(x))[0, 0].item() == 300
""",
    "onnxruntime": """
rs.export_onnx(rs.Linear(2, 1, weight_init=rs.init.constant(7)), rs.ones((2, 2)), "model.onnx")
assert onnxruntime.InferenceSession("model.onnx").run(None, {"input": rs.ones((1, 2)).numpy()})[0] == 14
""",
}


@pytest.mark.parametrize("ours_first", [True, False])
@pytest.mark.parametrize("other", USES)
def test_it_works_beside_other_frameworks(python, other, ours_first):
    if importlib.util.find_spec(other) is None:
        pytest.skip(f"{other} is not installed")
    imports = ["import renshu as rs, toy\n", f"import {other}\n"]
    ours = "toy.trainer().run()\nassert rs.conv2d(rs.ones((1, 8, 9, 9)), rs.ones((8, 8, 3, 3)))[0, 0, 0, 0] == 72\n"
    python(ours + USES[other] + ours, preamble="".join(imports if ours_first else reversed(imports)))
