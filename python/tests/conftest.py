import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import renshu as rs


@pytest.fixture(autouse=True)
def fresh_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("RENSHU_LOG"):
            monkeypatch.delenv(name)
    rs.set_seed(0)


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def python():
    """Runs code in a process of its own, for what belongs to a whole process. `toy` is imported for it."""

    def run(code, *, status=0, preamble="import renshu as rs, toy\n", **variables):
        environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parent), **variables}
        command = [sys.executable, "-X", "faulthandler", "-c", preamble + textwrap.dedent(code)]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=False)
        assert result.returncode == status, result.stderr
        return result

    return run
