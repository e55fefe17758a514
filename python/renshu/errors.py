"""The library's errors. Each is also the built-in exception that Python would raise."""

import builtins as _builtins

# IndexError is left out, so that `from renshu import *` cannot hide Python's own, which catches it too.
__all__ = [
    "ArgumentError",
    "DTypeError",
    "Error",
    "GradientError",
    "InputError",
    "Interrupted",
    "MismatchError",
    "NonFiniteError",
    "OutOfMemory",
    "OutputError",
    "ShapeError",
]


class Error(Exception):
    """The base of the library's errors. One raised inside an op or a module call starts with their names."""


class ArgumentError(Error, ValueError):
    """The caller passed something that cannot work: a bad option, an unknown name, a call out of order."""


class ShapeError(ArgumentError):
    """A tensor's shape does not fit the op."""


class DTypeError(ArgumentError, TypeError):
    """A value's type does not fit."""


class IndexError(ArgumentError, _builtins.IndexError):
    """An index, axis or label lies outside its range."""


class MismatchError(ArgumentError):
    """A sound snapshot or weight file belongs to another model, other data or other settings."""


class GradientError(Error, RuntimeError):
    """A gradient was asked for that cannot be computed."""


class InputError(Error, OSError):
    """A file is missing, unreadable, damaged or not of the expected format. The message names it."""


class OutputError(Error, OSError):
    """A file or folder could not be written. The message names it, and what it held before is intact."""


class NonFiniteError(Error, FloatingPointError):
    """A loss, a gradient or a weight is NaN or infinite. No update or snapshot has been made from it."""


class OutOfMemory(Error, MemoryError):  # noqa: N818
    """A device cannot supply the memory. A figure that is not known is 0."""

    def __init__(
        self, message: str, requested_bytes: int = 0, limit_bytes: int = 0, fitting_batch_size: int = 0
    ) -> None:
        super().__init__(message)
        self.requested_bytes = requested_bytes
        self.limit_bytes = limit_bytes
        self.fitting_batch_size = fitting_batch_size


class Interrupted(KeyboardInterrupt):
    """Work was cut short, as by Ctrl-C. A training has saved a snapshot. `except Exception` does not catch it."""
