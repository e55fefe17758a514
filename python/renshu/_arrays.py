"""The corners of the exchange with NumPy, which is imported only here, and only when it is needed."""

from typing import Any

from . import _core
from .errors import DTypeError

WIDER = {"int8": "int32", "int16": "int32", "uint16": "int32", "uint32": "int64"}


def as_array(value: Any, keeps_precision: bool) -> Any:
    """An array that a tensor can copy. Python's own reals become f32, unless a dtype is still to be applied."""
    import numpy as np

    if hasattr(value, "detach"):
        value = value.detach()
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise DTypeError(f"a tensor holds numbers, but this {type(value).__name__} gives NumPy's {array.dtype}")
    if array.dtype.name == "uint64" and array.size and array.max() > np.iinfo("int64").max:
        raise DTypeError("a tensor's integers end at 2**63 - 1")
    dtype = "int64" if array.dtype.name == "uint64" else WIDER.get(array.dtype.name, array.dtype.name)
    if dtype == "float64" and not keeps_precision and not hasattr(value, "dtype"):
        dtype = "float32"
    return np.array(array, dtype=dtype, order="C")


def converted(array: Any, dtype: Any, copy: bool | None) -> Any:
    """What `__array__` owes its caller."""
    if copy is False and dtype is not None and array.dtype != dtype:
        raise ValueError(f"{array.dtype} cannot become {dtype} without a copy")
    return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))


def call_on_arrays(function: Any, _types: Any, arguments: Any, keywords: Any) -> Any:
    """NumPy's functions take tensors as arrays, rather than call their methods of the same names."""

    def unwrapped(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(unwrapped, value))
        return value.__array__() if isinstance(value, _core.Tensor) else value

    if _holds_no_tensor(arguments) and _holds_no_tensor(tuple(keywords.values())):
        return NotImplemented
    return function(*unwrapped(arguments), **{name: unwrapped(value) for name, value in keywords.items()})


def _holds_no_tensor(value: Any) -> bool:
    return all(map(_holds_no_tensor, value)) if type(value) in (list, tuple) else not isinstance(value, _core.Tensor)


def unpickled(array: Any, dtype: _core.DType, requires_grad: bool) -> _core.Tensor:
    return _core.tensor(array, dtype, requires_grad=requires_grad)
