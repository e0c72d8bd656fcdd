"""Jupyter panels that follow a federated training run live."""

from typing import TYPE_CHECKING, Any

from trainwatch_widgets.debug import set_verbose
from trainwatch_widgets.diagnosis.rules import Rule
from trainwatch_widgets.errors import TrainwatchError
from trainwatch_widgets.fleet.fleet import Fleet
from trainwatch_widgets.job import Job
from trainwatch_widgets.model import Finding, Status
from trainwatch_widgets.sources import platforms as _platforms
from trainwatch_widgets.sources.platforms import *  # noqa: F403  so that a new source is listed only there
from trainwatch_widgets.tables import PartialDataWarning

if TYPE_CHECKING:
    from trainwatch_widgets.panels import (
        ComparePanel,
        FleetPanel,
        JobPanel,
        LogPanel,
        MetricsPanel,
        StatusPanel,
    )

__all__ = [
    "ComparePanel",
    "Finding",
    "Fleet",
    "FleetPanel",
    "Job",
    "JobPanel",
    "LogPanel",
    "MetricsPanel",
    "PartialDataWarning",
    "Rule",
    "Status",
    "StatusPanel",
    "TrainwatchError",
    "set_verbose",
]
__all__ += _platforms.__all__


def __getattr__(name: str) -> Any:
    """The widget libraries take seconds to import, which scripts and the command need not pay."""
    if name in __all__:
        from trainwatch_widgets import panels

        return getattr(panels, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
