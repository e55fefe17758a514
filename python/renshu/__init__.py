"""Renshu trains and runs neural networks. This package follows the names of its C++ library.

>>> import renshu as rs
>>> result = rs.train("text-classification", data="reviews.tsv", model="distilbert/distilbert-base-uncased")
>>> rs.load(result.out).predict("A joy from start to finish.")
"""

from . import _console, _core, _logging, _modules
from ._core import *  # noqa: F403
from ._extension import Extension as Extension
from ._extension import priority as priority
from ._logging import log_filter as log_filter
from ._logging import set_log_file as set_log_file
from ._logging import set_log_filter as set_log_filter
from ._logging import set_log_format as set_log_format
from ._results import Predictions as Predictions
from ._results import Segmentation as Segmentation
from ._results import Segmentations as Segmentations
from ._results import TrainingRun as TrainingRun
from ._tasks import check as check
from ._tasks import train as train
from ._trained import TrainedModel as TrainedModel
from ._trained import load as load
from .errors import *  # noqa: F403

__version__ = _core.version()

_modules.install()
_logging.install()
_console.install()
