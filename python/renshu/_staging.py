"""Data in memory as the files that the tasks read, so that it meets the same checks as any other."""

import contextlib
import json
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import _core
from ._inputs import Row, as_image, is_path, plain, rows_of
from .errors import ArgumentError, Error, InputError

# The library passes over these folders, and would lose their images.
FIT_FOR_A_CLASS = re.compile(r"(?!\.|__MACOSX$|@eaDir$)[^/\0]+")


def _fields(rows: list[Row], second: str) -> Iterator[tuple[str, Any, Any]]:
    """Each row's name for a file, its image, and its label or mask."""
    for number, row in enumerate(rows, 1):
        if "image" not in row or second not in row:
            raise ArgumentError(f"row {number} needs the columns 'image' and '{second}', but has {list(row)}")
        yield f"row-{number:09}", row["image"], row[second]


def _place(value: Any, stem: Path, encode: Callable[[Any], bytes]) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    try:
        if is_path(value):
            if not Path(value).is_file():
                raise InputError(f"{value}: there is no such file")
            stem.with_suffix(".png").symlink_to(Path(value).absolute())  # the content tells the format
        else:
            stem.with_suffix(".png").write_bytes(encode(value))
    except Error as error:
        error.add_note(f"That is in row {int(stem.name.removeprefix('row-'))} of the data.")
        raise


def _encode_image(value: Any) -> bytes:
    return _core.encode_png(as_image(value))


def _encode_mask(value: Any) -> bytes:
    mask = _core.Tensor(value)
    if mask.rank == 3:  # colours
        return _encode_image(value)
    return _core.encode_mask(mask.to(_core.DType.u8) if mask.dtype == _core.DType.boolean else mask)


def write_texts(rows: list[Row], file: Path) -> Path:
    """One line for each row."""
    with file.open("w", encoding="utf-8") as lines:
        for row in rows:
            print(json.dumps({name: plain(value) for name, value in row.items()}, default=str), file=lines)
    return file


class Stage:
    """Writes the splits of one job into a folder."""

    def __init__(self, task: str, folder: Path) -> None:
        self.task = task
        self.folder = folder
        self.labels: set[Any] = set()

    def write(self, data: Any, split: str) -> Path:
        """Returns the path to read the split from."""
        if self.task == "text-classification":
            rows = rows_of(data, ("text", "label"), ("text", "text_pair", "label"))
            return write_texts(rows, self.folder / f"{split}.jsonl")
        # Under a split's name, so that no class is taken for one.
        root = self.folder / split
        (root / split).mkdir(parents=True)
        if self.task == "segmentation":
            for name, image, mask in _fields(rows_of(data, ("image", "mask")), "mask"):
                _place(image, root / split / "images" / name, _encode_image)
                _place(mask, root / split / "masks" / name, _encode_mask)
        else:
            for name, image, label in _fields(rows_of(data, ("image", "label")), "label"):
                _place(image, root / split / self._class_folder(label, name) / name, _encode_image)
        return root

    def numbered_labels(self) -> list[int] | None:
        """The classes in the order of their numbers, if all are numbers. As folders, 10 would come before 2."""
        return sorted(self.labels) if self.labels and all(type(label) is int for label in self.labels) else None

    def _class_folder(self, label: Any, row_name: str) -> str:
        label = plain(label)
        name = str(label)
        if label is None or not FIT_FOR_A_CLASS.fullmatch(name) or len(name.encode()) > 255:
            raise ArgumentError(
                f"row {int(row_name.removeprefix('row-'))} has the label {label!r}, but an image's class must be fit "
                "to name a folder: not empty or hidden, without a slash, and at most 255 bytes long"
            )
        self.labels.add(label)
        return name


@contextlib.contextmanager
def staged(task: str) -> Iterator[Stage]:
    """A stage that is cleared away afterwards."""
    with tempfile.TemporaryDirectory(prefix="renshu-data-") as folder:
        try:
            yield Stage(task, Path(folder))
        except Error as error:
            if folder in str(error):
                error.add_note("Those files stood for the data in memory. Their numbers are its rows, counted from 1.")
            if re.search(r"(?<![\w/-])--[a-z]", str(error)):
                error.add_note("Here a flag is a keyword: --batch-size 8 is batch_size=8, and --resume is resume=True.")
            raise
