import json
from pathlib import Path

import pytest

WARN = """
import logging, subprocess, sys
import renshu as rs, toy
def warn():
    trainer = toy.trainer(1)
    trainer.extend(rs.LogReport())
    trainer.extend(rs.PrintReport(["absent"]))
    trainer.run()
def inform():
    data = "/usr/share/datasets/fashion-mnist"
    rs.train("image-classification", data, model="mlp", steps=1, quiet=True, overwrite=True)
"""


def test_without_any_setting_a_warning_appears_once_and_nothing_less_does(python):
    (line,) = python("warn(); inform()", preamble=WARN).stderr.splitlines()
    assert line.startswith("renshu: warning: PrintReport's column 'absent'")


@pytest.mark.parametrize("logger", ["", "renshu", "renshu.train"])
def test_a_handler_gets_it_once_and_alone(python, logger):
    code = f"""
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(name)s %(levelname)s"))
        logging.getLogger({logger!r}).addHandler(handler)
        warn()
    """
    assert python(code, preamble=WARN).stderr == "renshu.train WARNING\n"


def test_pythons_levels_decide_until_a_filter_is_chosen(python):
    code = """
        logging.basicConfig(level=logging.INFO, format="%(levelname)s")
        inform()
        print("|", rs.log_filter(), end="", file=sys.stderr)
        rs.set_log_filter("error")
        inform(); warn()
        print(rs.log_filter(), end="", file=sys.stderr)
    """
    before, after = python(code, preamble=WARN).stderr.split("|")
    assert (set(before.split()), after) == ({"INFO"}, " error")


def test_the_variable_is_obeyed(python):
    assert python("warn()", preamble=WARN, RENSHU_LOG="off").stderr == ""
    assert "training on 60000 images" in python("inform()", preamble=WARN, RENSHU_LOG="info").stderr


def test_settings_reach_child_programs(python):
    code = """
        rs.set_log_filter("info"); rs.set_log_format("json"); rs.set_log_file("all.log")
        warn()
        subprocess.run([sys.executable, "-m", "renshu", "inspect", "./missing"], cwd="result", capture_output=True)
    """
    assert python(code, preamble=WARN).stderr == ""
    records = [json.loads(line) for line in Path("all.log").read_text().splitlines()]
    assert [(record["component"], record["level"]) for record in records] == [("train", "warning"), ("cli", "error")]


def test_a_bad_filter_changes_nothing(python):
    code = """
        import os
        try:
            rs.set_log_filter("loud")
        except ValueError:
            print(os.environ.get("RENSHU_LOG"), rs.log_filter() == "")
    """
    assert python(code).stdout == "None True\n"


def test_in_a_notebook_progress_is_one_output_that_changes(repository):
    nbclient = pytest.importorskip("nbclient", reason="needs nbclient and ipykernel")
    import nbformat

    source = f"""
import sys, time; sys.path.insert(0, {str(repository / "python/tests")!r})
import renshu as rs, toy
trainer = toy.trainer(4)
for extension in (lambda _: time.sleep(0.25), rs.ProgressBar(), rs.LogReport(), rs.PrintReport(["iteration"])):
    trainer.extend(extension)
trainer.run()
"""
    messages = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, cell, index):
            messages.append((message["msg_type"], message["content"]))
            return super().process_message(message, cell, index)

    Client(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])).execute()
    shown = [(kind, content["data"]["text/plain"]) for kind, content in messages if "display" in kind]
    assert [kind for kind, _ in shown] == ["display_data"] + ["update_display_data"] * 4
    assert "iteration 3" in shown[2][1]
    assert shown[-1][1] == ""
    assert "".join(content["text"] for kind, content in messages if kind == "stream").split() == ["iteration", "4"]
