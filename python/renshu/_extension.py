"""Extensions that are written in Python."""

from collections.abc import Callable
from typing import final

from ._core import Archive, Trainer, Trigger
from .errors import DTypeError


@final
class priority:  # noqa: N801
    """The order of extensions within an iteration: higher first, and ties in the order of `extend`."""

    writer = 300
    editor = 200
    reader = 100
    snapshot = -100


class Extension:
    """Something that a trainer does between iterations. A subclass defines `run`, and what else it needs.

    The attributes are its own choices, which the arguments of `Trainer.extend` override.
    """

    trigger: Trigger | Callable[[Trainer], bool] | None = None
    """By default every iteration."""
    name: str | None = None
    """By default the class's name."""
    priority: int | None = None
    """By default `priority.reader`."""
    at_start: bool | None = None
    """Also runs before the first iteration."""
    at_end: bool | None = None
    """Also runs when the run ends, unless it has just run."""

    def run(self, trainer: Trainer) -> None:
        """Does the work, when the trigger fires."""
        raise NotImplementedError(f"{type(self).__name__} must define run")

    def initialize(self, trainer: Trainer) -> None:
        """Called when the run starts, after any resuming."""

    def observe(self, trainer: Trainer) -> None:
        """Called after every iteration, just before the trigger is asked, to gather what `run` will need."""

    def on_error(self, trainer: Trainer, error: BaseException) -> None:
        """Called when an exception ends the run, but not when it is interrupted."""

    def finalize(self, trainer: Trainer) -> None:
        """Called last, however the run ends."""

    def serialize(self, archive: Archive) -> None:
        """Saves or restores its state: `self.best = archive("best", self.best)`."""


class Callback(Extension):
    """An extension that is one function."""

    def __init__(self, function: Callable[[Trainer], object]) -> None:
        self.function = function

    def run(self, trainer: Trainer) -> None:
        """Calls the function."""
        self.function(trainer)


def as_extension(value: object) -> Extension:
    """What `Trainer.extend` makes of its argument."""
    if isinstance(value, Extension):
        return value
    if isinstance(value, type):
        raise DTypeError(f"extend needs an instance, such as {value.__name__}(), and not the class")
    if callable(value):
        return Callback(value)
    raise DTypeError(f"extend needs an extension or a function of the trainer, not a {type(value).__name__}")
