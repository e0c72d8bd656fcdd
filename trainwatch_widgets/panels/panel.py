"""What every panel does: follow a job while it is on screen, and leave a snapshot in the notebook."""

import threading
import weakref
from collections.abc import Sequence
from typing import Any

import ipywidgets
from IPython.display import display

from trainwatch_widgets.errors import BadOptionError
from trainwatch_widgets.job import Job, JobOptions
from trainwatch_widgets.model import Status
from trainwatch_widgets.panels.colors import SiteColors
from trainwatch_widgets.panels.log_view import LogView
from trainwatch_widgets.panels.metrics_view import MetricsView
from trainwatch_widgets.panels.presence import current_cell
from trainwatch_widgets.panels.snapshot import Snapshot, log_tail
from trainwatch_widgets.panels.status_view import StatusView

_FIRST_READ_SECONDS = 0.75  # how long display waits, so that a quick run never flashes up empty
_colors_of_job: "weakref.WeakKeyDictionary[Job, SiteColors]" = weakref.WeakKeyDictionary()
_displayed: "weakref.WeakSet[Panel]" = weakref.WeakSet()


class Panel(ipywidgets.VBox):
    """A subclass makes its views, then calls `_follow`."""

    job: Job
    _closed = True  # until it is whole: ipywidgets also closes a widget whose constructor raised

    def __init__(self, run_id: object, options: JobOptions) -> None:
        if isinstance(run_id, Job) and options:
            raise BadOptionError(
                f"The Job is already made, so pass {', '.join(options)} to Job(...) instead."
            )
        self._owns_job = not isinstance(run_id, Job)
        self.job = run_id if isinstance(run_id, Job) else Job(run_id, **options)
        self._watch = self.job._watch
        self._colors = _colors_of_job.setdefault(self.job, SiteColors())
        self._lock = threading.RLock()
        super().__init__()
        self.add_class("tw-panel")

    def close(self) -> None:
        """Stop following the run and remove the panel. A `Job` that was passed in stays open."""
        if not self._closed:
            self._watch.forget(self._listener)
            if self._owns_job:
                self.job.close()
            with self._lock:
                self._update_snapshot(self._watch.status(), urgent=True)
                self._closed = True
                for view in (self._head, *self._views):
                    view.close()
                self.layout.close()
        super().close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._watch.reading.report.run_id!r})"

    def _follow(self, *, sites: bool, metrics: MetricsView | None = None, log: LogView | None = None) -> None:
        self._snapshot, self._metrics, self._log = Snapshot(), metrics, log
        self._views: Sequence[MetricsView | LogView] = [view for view in (metrics, log) if view]
        self._head = StatusView(
            self._lock,
            self._colors,
            self._audience_changed,
            sites=sites,
            has_log=log is not None,
            snapshot=self._snapshot.css_class,
        )
        self.children = [self._head, *([metrics, metrics.grid] if metrics else []), *([log] if log else [])]
        self._cells: dict[str | None, str | None] = {}
        self._first_read, self._saved_state = threading.Event(), ""
        self._listener, self._closed = _Listener(self), False
        self._update()
        self._watch.listen(self._listener)

    def _ipython_display_(self) -> None:
        cell, execution = current_cell() or (None, None)
        for other in list(_displayed):
            if other is not self:
                other._cell_ran(cell, execution)
        _displayed.add(self)
        self._cells[cell] = execution
        self._head.presence.expect_view()
        if self._log:
            self._log.expect_view()
        self._audience_changed()
        self._first_read.wait(_FIRST_READ_SECONDS)
        bundle: dict[str, Any] = self._repr_mimebundle_()
        display(bundle, raw=True)
        with self._lock:
            status = self._watch.status()
            self._snapshot.display(self._snapshot_version(status), self._snapshot_bundle(status))

    def _cell_ran(self, cell: str | None, execution: str | None) -> None:
        """Running a cell again removes its output, also one that never got far enough to say bye."""
        if self._closed or self._cells.get(cell, execution) == execution:
            return
        del self._cells[cell]
        if not self._cells:
            # The kernel keeps every widget until it is closed, but the user may show this one again.
            self._head.presence.clear()
            self._watch.forget(self._listener)
            with self._lock:
                for view in self._views:
                    view.release()
            if self._owns_job:
                self._watch.release_memory()

    def _audience_changed(self) -> None:
        if self._closed:
            return
        if self._listener.wants_updates():
            self._watch.listen(self._listener)
        else:
            self._watch.reconsider()
        self._head.beat(self._watch, self._watch.status())

    def _update(self) -> None:
        with self._lock:
            if self._closed or not self._listener.wants_updates():
                return
            status = self._watch.status()
            for view in (*self._views, self._head):
                view.show(self._watch, status)
            stopped = self._watch.finished or self._watch.closed
            self._update_snapshot(status, urgent=stopped or status.state != self._saved_state)
        if self._watch.metrics_read or self._watch.reading.error:
            self._first_read.set()

    def _update_snapshot(self, status: Status, *, urgent: bool) -> None:
        self._snapshot.update(
            self._snapshot_version(status), lambda: self._snapshot_bundle(status), urgent=urgent
        )
        self._saved_state = status.state

    def _snapshot_version(self, status: Status) -> object:
        lines, plots = self._watch.reading.lines, self._metrics.plots if self._metrics else []
        return status.state, status.summary, status.gaps, lines.epoch, lines.next_id, plots

    def _snapshot_bundle(self, status: Status) -> dict[str, str]:
        reading = self._watch.reading
        tail = log_tail(reading.preview or reading.lines, self._log.wanted) if self._log else ""
        return self._snapshot.bundle(status, self._metrics.plots if self._metrics else [], tail)


class _Listener:
    """The panel as the poller sees it, kept apart so that these are not public methods of a widget."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel

    def wants_updates(self) -> bool:
        head = self._panel._head
        return not head.paused and head.presence.anyone()

    def update(self) -> None:
        self._panel._update()
