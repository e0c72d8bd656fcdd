"""What people see. Each view here has a twin of the same name in `js/src`."""

from trainwatch_widgets.panels.public import JobPanel, LogPanel, MetricsPanel, StatusPanel

__all__ = ["JobPanel", "LogPanel", "MetricsPanel", "StatusPanel"]
