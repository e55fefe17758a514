"""Keyword arguments as the flags of the renshu program."""

import os
from collections.abc import Iterable, Mapping


def _word(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Iterable):
        return ",".join(_word(item).replace("\\", "\\\\").replace(",", "\\,") for item in value) or "none"
    return str(value)


def as_flags(options: Mapping[str, object]) -> list[tuple[str, str]]:
    """Names with their values as text. What is None is left out."""
    return [(name, _word(value)) for name, value in options.items() if value is not None]
