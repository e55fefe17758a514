"""The library's log, as Python's `logging`."""

import logging
import os
from pathlib import Path

from . import _core

LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR)
LOGGER = logging.getLogger("renshu")


class OwnOutput(logging.Handler):
    """Writes as the library would: to its file if it has one, and otherwise to stderr if no other handler listens."""

    def handle(self, record: logging.LogRecord) -> bool:
        # Without Handler's lock: the library calls with its own held, and two threads could wait for each other.
        if _core._has_log_file() or not _has_other_handler(record):
            level = max(sum(record.levelno >= level for level in LEVELS) - 1, 0)
            text = record.getMessage().encode(errors="backslashreplace").decode()
            _core._write_log(level, record.name.removeprefix("renshu."), text)
        return True


def _has_other_handler(record: logging.LogRecord) -> bool:
    logger: logging.Logger | None = logging.getLogger(record.name)
    while logger is not None:
        if any(not isinstance(handler, OwnOutput) for handler in logger.handlers):
            return True
        logger = logger.parent if logger.propagate else None
    return False


def _receive(level: int, component: str, message: str) -> None:
    LOGGER.getChild(component).log(LEVELS[level], "%s", message)


def _let_filter_decide() -> None:
    _core._pass_all_by_default(False)
    LOGGER.setLevel(logging.DEBUG)


def _hand_down(variable: str, value: str) -> None:
    if value:
        os.environ[variable] = value
    else:
        os.environ.pop(variable, None)


def set_log_filter(spec: str) -> None:
    """Chooses what is logged from now on, here and in child programs: a filter such as "info" or "warn,memory=debug".

    Until this is called, or RENSHU_LOG is set, the levels of Python's loggers decide.
    """
    _core._set_log_filter(spec)
    _let_filter_decide()
    _hand_down("RENSHU_LOG", log_filter())


def log_filter() -> str:
    """The filter that `set_log_filter` or RENSHU_LOG has chosen, or "" while Python's loggers decide."""
    return _core._log_filter() if LOGGER.level == logging.DEBUG else ""


def set_log_format(format: str) -> None:
    """Chooses how our own lines look, here and in child programs: "plain", "json", or a pattern such as "%T %l: %v"."""
    _core._set_log_format(format)
    _hand_down("RENSHU_LOG_FORMAT", format)


def set_log_file(path: str | os.PathLike[str] | None) -> None:
    """Appends the log to a file instead of stderr, here and in child programs. None restores stderr."""
    absolute = str(Path(path).absolute()) if path else ""
    _core._set_log_file(absolute)
    _hand_down("RENSHU_LOG_FILE", absolute)


def install() -> None:
    LOGGER.addHandler(OwnOutput())
    if os.environ.get("RENSHU_LOG"):
        _let_filter_decide()
    else:
        _core._pass_all_by_default(True)
    _core._set_log_sink(_receive)
