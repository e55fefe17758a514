"""Trained models of the three tasks."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from . import _core
from ._inputs import as_image, is_one_image, is_path, is_table, rows_of
from ._options import as_flags
from ._results import Predictions, Segmentation, Segmentations
from ._staging import staged, write_texts
from .errors import ArgumentError, DTypeError


class TrainedModel:
    """A model that `load` has opened. Many threads may use it at once."""

    def __init__(self, model: _core._TrainedModel) -> None:
        """For `load` alone."""
        self._model = model

    @property
    def task(self) -> str:
        """Such as "segmentation"."""
        return self._model.task

    @property
    def labels(self) -> list[str]:
        """The names of the classes, or none in a regression."""
        return self._model.labels

    def predict(self, inputs: Any) -> Any:
        """The answer for one input, or a list of answers for a list, a data frame or a file of many.

        A text model takes a str, a tuple of two, or a table's `Path`. The others take an image (a path, an array, a
        Pillow image or a tensor) or a folder; of a data frame they take the column "image". An answer is a `Prediction`
        or a `Segmentation`.
        """
        if self.task == "text-classification":
            return self._classify_texts(inputs)
        if is_path(inputs) and Path(inputs).is_dir():
            inputs = _core.list_images(inputs)
        elif is_path(inputs) and self.task == "image-classification":
            answers = self._model.classify_file(inputs)  # an IDX or .npy file has many
            return answers[0] if len(answers) == 1 else Predictions(answers, [str(i) for i in range(len(answers))])
        elif is_table(inputs):
            if "image" not in getattr(inputs, "columns", inputs):
                raise ArgumentError("the table needs a column 'image'")
            inputs = list(inputs["image"])
        if is_one_image(inputs):
            return self._look_at(inputs)
        images = list(inputs)
        if self.task == "segmentation":
            return Segmentations(map(self._look_at, images))
        names = [os.fspath(image) if is_path(image) else str(i) for i, image in enumerate(images)]
        return Predictions(map(self._look_at, images), names)

    def evaluate(self, data: Any, split: str = "", **options: object) -> _core.Evaluation:
        """Judges it on data in any form that `train` takes. A folder's `split` is by default val, or else test.

        `options` are the flags of `renshu eval` that say how tables and masks are read.
        """
        if is_path(data):
            return self._model.evaluate(data, split, as_flags(options))
        with staged(self.task) as stage:
            return self._model.evaluate(stage.write(data, "val"), "", as_flags(options))

    def __repr__(self) -> str:
        return f"TrainedModel(task={self.task!r}, {len(self.labels)} labels)"

    def _look_at(self, value: Any) -> Any:
        image = as_image(value)
        if self.task == "segmentation":
            return Segmentation(image, self._model.segment(image), self.labels, self._model.colors)
        return self._model.classify_image(image)

    def _classify_texts(self, inputs: Any) -> Any:
        is_one = isinstance(inputs, str) or (isinstance(inputs, tuple) and len(inputs) == 2)
        texts, pairs = self._texts_in([inputs] if is_one else inputs)
        answers = self._model.classify_texts(texts, pairs)
        shown = [f"{first} | {second}" for first, second in zip(texts, pairs, strict=True)] if pairs else texts
        return answers[0] if is_one else Predictions(answers, shown)

    def _texts_in(self, inputs: Any) -> tuple[list[str], list[str]]:
        if isinstance(inputs, os.PathLike):
            return self._model.read_texts(inputs)
        if not is_table(inputs) and isinstance(inputs, Iterable):
            inputs = list(inputs)
            if not inputs or not isinstance(inputs[0], Mapping):
                return _split_pairs(inputs)
        with staged(self.task) as stage:
            return self._model.read_texts(write_texts(rows_of(inputs), stage.folder / "texts.jsonl"))


def _split_pairs(items: list[Any]) -> tuple[list[str], list[str]]:
    rows = [item if isinstance(item, tuple | list) else (item,) for item in items]
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]) or len(row) not in (1, 2) or not all(isinstance(text, str) for text in row):
            raise DTypeError(f"give only texts, or only pairs of texts, but item {number} is {items[number - 1]!r:.60}")
    return [row[0] for row in rows], [row[1] for row in rows if len(row) == 2]


def load(model: str | os.PathLike[str], **options: object) -> TrainedModel:
    """Opens a run's folder, a saved model or a Hub id. `options` are the flags of `renshu predict`, with _ for -."""
    return TrainedModel(_core._TrainedModel(model, as_flags(options)))
