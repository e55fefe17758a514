"""Run in an empty folder, it opens the saved model of each task, trains, and looks for every name of the release."""

import functools
import math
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


open_saved_models()
train_a_task()
train_a_layer()
for path in (OLD / "names/python.txt").read_text().split():
    functools.reduce(getattr, path.split("."), rs)
