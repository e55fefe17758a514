"""Makes children of the modules that a subclass of `Module` keeps in its attributes."""

import functools
from typing import Any

from ._core import Module, Tensor, _is_initialized
from .errors import ArgumentError


def _require_initialized(module: Module) -> None:
    if not _is_initialized(module):
        raise ArgumentError(f"{type(module).__name__}.__init__ must begin with super().__init__()")


def _members(value: object) -> dict[str, object]:
    if isinstance(value, dict):
        return {str(key): member for key, member in value.items()}
    return {str(i): member for i, member in enumerate(value)} if isinstance(value, list | tuple) else {}


def _holds_modules(value: object, depth: int = 0) -> bool:
    if isinstance(value, Module):
        return True
    return depth < 4 and any(_holds_modules(member, depth + 1) for member in _members(value).values())


def _adopt(parent: Module, name: str, value: object) -> None:
    """Adds what is not there yet. A list or a dict becomes a module of its own."""
    children = dict(parent.named_modules())
    if isinstance(value, Module):
        if children.get(name) is not value:
            parent.add_child(name, value)
    elif _holds_modules(value):
        group = children[name] if name in children else parent.add_child(name, Module())
        for key, member in _members(value).items():
            _adopt(group, key, member)


def _adopt_from_containers(module: Module) -> None:
    for name, value in getattr(module, "__dict__", {}).items():
        if not isinstance(value, Module) and _holds_modules(value):
            _adopt(module, name, value)


def adopt_latecomers(model: Module) -> None:
    """Called by an optimizer, so that what has been appended to a list since `__init__` is trained too."""
    for _, module in model.named_modules():
        _adopt_from_containers(module)


def _set_attribute(self: Module, name: str, value: object) -> None:
    _require_initialized(self)
    previous = getattr(self, "__dict__", {}).get(name)
    is_part = _holds_modules(previous) or (
        isinstance(previous, Tensor) and any(hash(previous) == hash(own) for _, own in self.named_tensors())
    )
    if is_part and value is not previous:
        raise ArgumentError(
            f"'{name}' is a part of this {type(self).__name__}, and what replaced it would be neither trained nor saved; "
            "write a tensor's values with copy_from(), or make a new module"
        )
    object.__setattr__(self, name, value)
    try:
        if _holds_modules(value):
            _adopt(self, name, value)
    except ArgumentError:
        object.__delattr__(self, name)
        raise


def _init_subclass(cls: type[Module]) -> None:
    """Looks again once `__init__` has ended, since it may have filled a list that it had assigned empty."""
    if "__init__" not in vars(cls):
        return
    own_init = vars(cls)["__init__"]

    @functools.wraps(own_init)
    def init(self: Module, *args: Any, **kwargs: Any) -> None:
        own_init(self, *args, **kwargs)
        _require_initialized(self)
        _adopt_from_containers(self)

    setattr(cls, "__init__", init)  # noqa: B010


def install() -> None:
    setattr(Module, "__setattr__", _set_attribute)  # noqa: B010
    setattr(Module, "__init_subclass__", classmethod(_init_subclass))  # noqa: B010
