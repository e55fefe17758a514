"""The three ready jobs, as one call each."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from . import _core
from ._inputs import is_path
from ._options import as_flags
from ._results import TrainingRun
from ._staging import Stage, staged

Task = Literal["image-classification", "segmentation", "text-classification"]


def _flags_with_data(stage: Stage, data: Any, val: Any, options: dict[str, object]) -> list[tuple[str, str]]:
    data = data if data is None or is_path(data) else stage.write(data, "train")
    labels = stage.numbered_labels()
    val = val if val is None or is_path(val) else stage.write(val, "val")
    return as_flags({"data": data, "val": val, "labels": labels, **options})


def train(
    task: Task,
    data: Any = None,
    *,
    val: Any = None,
    out: str | os.PathLike[str] = "result",
    quiet: bool = False,
    on_step: Callable[[dict[str, float]], bool | None] | None = None,
    **options: object,
) -> TrainingRun:
    """Does what `renshu train` does. After Ctrl-C it saves a snapshot and raises `Interrupted`.

    Args:
        task: What to train.
        data: A path, as for the program; or a data frame, a dict of columns, or a list of dicts or tuples. Tuples are
            (image, label), (image, mask), (text, label) or (text, second text, label). An image or a mask is a path, an
            array, a Pillow image or a tensor.
        val: Validation data, in any of those forms. By default it is found beside the data, or held out.
        out: The run's folder.
        quiet: Prints neither the table nor the progress.
        on_step: Called after each update with what that reported. If it returns False the run is interrupted.
        options: The program's other flags, with _ for -: `model="cnn", epochs=3, batch_size=64, resume=True`.
    """
    report = None if on_step is None else lambda metrics: on_step(metrics) is not False
    with staged(_core._task_name(task)) as stage:
        evaluation = _core._train(task, _flags_with_data(stage, data, val, {"out": out, **options}), not quiet, report)
    return TrainingRun(Path(out).absolute(), evaluation)


def check(task: Task, data: Any = None, *, val: Any = None, **options: object) -> _core.DataCheck:
    """Does what `renshu check` does: reads the data as `train` would, and lists every problem."""
    with staged(_core._task_name(task)) as stage:
        return _core._check(task, _flags_with_data(stage, data, val, options))
