"""Run in an empty folder, it opens the saved model of each task, trains, and looks for every name of the release."""

import inspect
import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import renshu as rs

OLD = Path(__file__).resolve().parent


class Net(rs.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.hidden = rs.Linear(2, 8)
        self.head = rs.Linear(8, 2)

    def forward(self, x: rs.Tensor) -> rs.Tensor:
        return self.head(rs.relu(self.hidden(x)))


def open_saved_models() -> None:
    for name, data in {"mlp": "shades", "resnet": "shades", "deeplab": "scenes", "bert": "texts"}.items():
        model = rs.load(OLD / "runs" / name / "model", device="cpu")
        loss = model.evaluate(OLD / "data" / data).metrics["loss"]
        assert math.isclose(loss, float((OLD / "runs" / name / "loss.txt").read_text()), rel_tol=1e-4), name
        assert model.labels == ["dark", "明るい"]
    assert rs.load(OLD / "runs/deeplab/model").predict(np.zeros((20, 30, 3), "uint8")).mask.shape == (20, 30)
    assert len(rs.load(OLD / "runs/bert/model").predict(["line", "none"])) == 2


def train_a_task() -> None:
    rows = [("line", "a"), ("none", "b")] * 8
    assert rs.check("text-classification", rows).ok
    run = rs.train("text-classification", rows, val=rows[:4], model=OLD / "runs/bert/model", epochs=2, quiet=True)
    assert rs.load(run.out).predict("line").label in ("a", "b")


def train_a_layer() -> None:
    rs.set_seed(0)
    points = np.random.default_rng(0).normal(size=(64, 2)).astype("float32")
    model = rs.Classifier(Net())
    batches = rs.Iterator(list(zip(points, points.argmax(axis=1), strict=True)), 8)
    trainer = rs.Trainer(rs.StandardUpdater(batches, rs.Adam(model, lr=0.05)), rs.epochs(5), out="layer")
    trainer.extend(rs.LogReport())
    trainer.extend(rs.Snapshot())
    trainer.run()
    assert rs.accuracy(model.predictor(rs.tensor(points)), rs.tensor(points.argmax(axis=1))).item() > 0.8


def keywords(function: object, name: str) -> list[str]:
    """A compiled function has its signatures in its docstring."""
    if inspect.isfunction(function):
        return [one.name for one in inspect.signature(function).parameters.values() if "VAR" not in one.kind.name]
    signatures = re.findall(rf"^{name}(\(.*)", inspect.getdoc(function) or "", re.M)
    return re.findall(r"[( ](?!arg\d*:)(\w+): ", " ".join(one.rpartition(", /")[2] for one in signatures))


def names_in(owner: object, prefix: str = "") -> Iterator[str]:
    for name in dir(owner):
        if name.startswith("_") and not (name == "__init__" and prefix):
            continue
        member = getattr(owner, name)
        yield prefix + name
        yield from (f"{prefix}{name}({word})" for word in keywords(member, name) if word != "self")
        if not prefix and (isinstance(member, type) or name == "init"):
            yield from names_in(member, f"{name}.")


if sys.argv[1:] == ["--list"]:
    inherited = {name for base in (BaseException, OSError, list) for name in dir(base)} - {"__init__", "count", "clear"}
    print(*sorted({name for name in names_in(rs) if name.partition(".")[2] not in inherited}), sep="\n")
else:
    open_saved_models()
    train_a_task()
    train_a_layer()
    lost = set((OLD / "names/python.txt").read_text().split()) - set(names_in(rs))
    assert not lost, lost
