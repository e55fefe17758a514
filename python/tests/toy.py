"""A problem that is learnt in a few steps: which of two numbers is the larger."""

import shutil
import string
from pathlib import Path

import numpy as np
import renshu as rs

POINTS = np.random.default_rng(0).normal(size=(64, 2)).astype("float32")
LABELS = POINTS.argmax(axis=1)


class Net(rs.Layer):
    def __init__(self):
        super().__init__()
        self.hidden = rs.Linear(2, 16)
        self.drop = rs.Dropout(0.1)
        self.head = rs.Linear(16, 2)

    def forward(self, x):
        return self.head(self.drop(rs.relu(self.hidden(x))))


class Points:
    def __len__(self):
        return len(POINTS)

    def __getitem__(self, index):
        return POINTS[index], LABELS[index]


def trainer(steps=20, data=None, network=None, out="result", **iterator_options):
    rs.set_seed(0)
    model = rs.Classifier(network or Net())
    batches = rs.Iterator(Points() if data is None else data, 8, **iterator_options)
    updater = rs.StandardUpdater(batches, rs.Adam(model, 0.05))
    return rs.Trainer(updater, steps and rs.iterations(steps), out=out)


def weights(trainer):
    return [weight.tolist() for weight in trainer.updater.models["main"].parameters()]


def tiny_bert(folder):
    """A random BERT from the fixtures, with a vocabulary of letters."""
    shutil.copytree(Path(__file__).parents[2] / "tests/fixtures/text_models/bert", folder)
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        "!",
        *string.digits[:5],
        *(f"##{letter}" for letter in "eilno"),
        "l",
        "n",
    ]
    Path(folder, "vocab.txt").write_text("\n".join(tokens))
    return folder
