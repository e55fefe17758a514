"""Lists, data frames, arrays and images, as users hold them."""

import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeGuard

from . import _core
from .errors import ArgumentError, DTypeError, ShapeError

Row = dict[str, Any]


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def is_table(value: object) -> bool:
    """Whether it is a data frame, or a dict of columns."""
    return isinstance(value, Mapping) or hasattr(value, "columns")


def plain(value: Any) -> Any:
    """Python's own value for one of NumPy's, pandas' or ours. A missing one is None."""
    if isinstance(value, bytes):
        return value.decode()
    if getattr(value, "shape", None) == ():
        value = value.item()
    is_missing = type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and math.isnan(value))
    return None if is_missing else value


def rows_of(data: Any, *layouts: tuple[str, ...]) -> list[Row]:
    """The rows of a table, or of a list of dicts or tuples. A tuple's names are those of the layout of its length."""
    if is_table(data):
        if isinstance(data, Mapping) and any(isinstance(column, str | bytes) for column in data.values()):
            raise DTypeError("a dict holds columns, each a list; for one row, put the dict in a list")
        columns = {str(name): list(data[name]) for name in getattr(data, "columns", data)}
        if len({len(column) for column in columns.values()}) > 1:
            raise ArgumentError("the columns differ in length")
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if not isinstance(data, Iterable):
        raise DTypeError(f"data is a path, a data frame or a list, not a {type(data).__name__}")
    names = {len(layout): layout for layout in layouts}
    rows: list[Row] = []
    for number, item in enumerate(data, 1):
        if isinstance(item, Mapping):
            rows.append({str(name): value for name, value in item.items()})
        elif isinstance(item, tuple | list | _core.Example) and len(item) in names:
            rows.append(dict(zip(names[len(item)], item, strict=True)))
        else:
            wanted = " or ".join(f"({', '.join(layout)})" for layout in layouts)
            raise ArgumentError(f"row {number} is a {type(item).__name__}, but must be a dict or {wanted}")
    return rows


def _pixels_of_pillow(image: Any) -> Any:
    """As its file would be read: upright, with a palette's colours, and in 8 bits."""
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):
        return _core.tensor(image) / 65535
    if image.mode in ("I", "F"):
        return image
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


def as_image(value: Any) -> _core.Tensor:
    """A u8 image [channels, height, width] from a file, a tensor like that, or an array [height, width, channels]."""
    if is_path(value):
        return _core.read_image(value)
    if hasattr(value, "getbands"):
        value = _pixels_of_pillow(value)
    image = _core.Tensor(value).detach().to("cpu")
    shape = image.shape
    if image.rank == 2:
        image = image.unsqueeze(0)
    elif image.rank == 3 and not isinstance(value, _core.Tensor):
        image = image.permute(2, 0, 1)
    if image.rank != 3 or image.size(0) not in (1, 3, 4):
        raise ShapeError(
            f"{list(shape)} is no image: an array is [height, width] or [height, width, channels], a Tensor is "
            "[channels, height, width], and there are 1, 3 or 4 channels"
        )
    if image.dtype == _core.DType.u8:
        return image[:3]
    is_real = image.dtype.name.endswith("16") or image.dtype.name.startswith("f")
    levels = _core.round(image.to(_core.DType.f32) * 255) if is_real else image.to(_core.DType.i64)
    if not ((levels >= 0) & (levels <= 255)).all():
        raise ArgumentError("pixels are integers from 0 to 255, or reals from 0 to 1")
    return levels.to(_core.DType.u8)[:3]


def is_one_image(value: Any) -> bool:
    """Whether it is one image rather than several."""
    if is_path(value) or hasattr(value, "getbands"):
        return True
    shape = () if is_table(value) else getattr(value, "shape", ())
    return len(shape) == 2 or (len(shape) == 3 and shape[0 if isinstance(value, _core.Tensor) else 2] in (1, 3, 4))
