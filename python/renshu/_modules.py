"""Makes children of the modules that a subclass of `Module` keeps in its attributes."""

import functools
from collections import deque
from types import SimpleNamespace
from typing import Any

from ._core import Module, Tensor, _is_initialized
from .errors import ArgumentError, Error


def _require_initialized(module: Module) -> None:
    if not _is_initialized(module):
        raise ArgumentError(f"{type(module).__name__}.__init__ must begin with super().__init__()")


def _members(value: object) -> dict[str, object]:
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if isinstance(value, dict):
        return {str(key): member for key, member in value.items()}
    return {str(i): member for i, member in enumerate(value)} if isinstance(value, list | tuple | deque) else {}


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
    """Called before a model is used as a whole, since its lists may have grown after `__init__`."""
    for _, module in model.named_modules():
        _adopt_from_containers(module)


def _is_own_tensor(module: Module, value: object) -> bool:
    return isinstance(value, Tensor) and any(hash(value) == hash(own) for _, own in module.named_tensors())


def _asks_for_gradient(value: object) -> bool:
    """Whether it is a tensor that does so by itself, rather than as the result of an op."""
    if not isinstance(value, Tensor) or not value.requires_grad:
        return False
    try:
        value.requires_grad = True
    except Error:
        return False
    return True


def _refuse_stray_parameters(module: Module) -> None:
    for name, value in vars(module).items():
        for tensor in (value, *_members(value).values()):
            if _asks_for_gradient(tensor) and not _is_own_tensor(module, tensor):
                raise ArgumentError(f"'{name}' would be neither trained nor saved; keep what add_parameter returns")


def _describe(self: Module) -> str:
    """A line for each part, with the number of its parameters."""
    lines = []
    for path, part in self.named_modules():
        name = "  " * path.count(".") + f"  {path.rpartition('.')[2]}: " if path else ""
        count = sum(parameter.numel for parameter in part.parameters())
        lines.append(f"{name}{type(part).__name__}" + (f", {count:,} parameters" if count else ""))
    return "\n".join(lines)


def _set_attribute(self: Module, name: str, value: object) -> None:
    _require_initialized(self)
    previous = getattr(self, "__dict__", {}).get(name)
    if value is not previous and (_holds_modules(previous) or _is_own_tensor(self, previous)):
        raise ArgumentError(
            f"'{name}' is a part of this {type(self).__name__}, and what replaced it would be neither trained nor "
            "saved; write a tensor's values with copy_from(), or make a new module"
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
        _refuse_stray_parameters(self)

    setattr(cls, "__init__", init)  # noqa: B010


def install() -> None:
    setattr(Module, "__str__", _describe)  # noqa: B010
    setattr(Module, "__setattr__", _set_attribute)  # noqa: B010
    setattr(Module, "__init_subclass__", classmethod(_init_subclass))  # noqa: B010
