"""Open a saved run."""

import contextlib
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trainwatch_widgets.archive import format
from trainwatch_widgets.archive.format import Saved
from trainwatch_widgets.archive.values import restored
from trainwatch_widgets.errors import TrainwatchError, explain
from trainwatch_widgets.insight.course import Course, Round
from trainwatch_widgets.insight.events import Line
from trainwatch_widgets.insight.tasks import TASKS, Task
from trainwatch_widgets.logs.lines import Lines
from trainwatch_widgets.logs.ribbon import Ribbon
from trainwatch_widgets.logs.store import LogStore
from trainwatch_widgets.logs.tidy import tidy
from trainwatch_widgets.masking import CONTROL, harmless
from trainwatch_widgets.metrics.base import NO_TIME, POINT, Points
from trainwatch_widgets.metrics.series import Curves
from trainwatch_widgets.model import Gap, Status
from trainwatch_widgets.usage.samples import samples
from trainwatch_widgets.usage.trace import RESOURCES, Trace, Usage

_LARGEST_MEMBER = 2**30  # several times what a run within the limits makes
# The columns in which no cell may be empty.
_FILLED = {"logs": format.LOG.names(), "tasks": ["site"], "metrics": ["site", "name", "step"]}

Table = Callable[[str, pl.Schema], pl.DataFrame]


class _NewerError(TrainwatchError):
    pass


def read(path: Path) -> Saved:
    with _opened(path) as (manifest, member):
        return _read(manifest, member)


def read_status(path: Path) -> Status:
    with _opened(path) as (manifest, _):
        return restored(Status, manifest["status"])


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[dict[str, Any], Callable[[str], bytes]]]:
    """Yield the manifest, and a function that reads a member."""

    def member(name: str) -> bytes:
        if archive.getinfo(folder + name).file_size > _LARGEST_MEMBER:
            raise ValueError(f"{name} is too large")
        return archive.read(folder + name)

    try:
        with zipfile.ZipFile(path) as archive:
            # One that was unpacked and packed again often has a folder around it all.
            found = (name for name in archive.namelist() if name.rpartition("/")[2] == format.MANIFEST)
            folder = min(found, key=len, default=format.MANIFEST).removesuffix(format.MANIFEST)
            manifest = json.loads(member(format.MANIFEST))
            if (version := manifest["version"]) > format.VERSION:
                raise _NewerError(
                    f"{path} was saved by a newer trainwatch, in version {version} of the format, "
                    f"and this one reads up to {format.VERSION}. Update trainwatch to open it."
                )
            yield manifest, member
    except (_NewerError, PermissionError, FileNotFoundError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # noqa: BLE001  damage can show as anything
        raise TrainwatchError(
            f"{path} is damaged, or was not copied whole ({explain(error)[:120]}). Copy or save it again."
        ) from None


def _read(manifest: dict[str, Any], member: Callable[[str], bytes]) -> Saved:
    def table(name: str, schema: pl.Schema) -> pl.DataFrame:
        held = pl.read_parquet(member(f"{name}.parquet")).select(schema.names()).cast(schema)
        if any(held[column].has_nulls() for column in _FILLED.get(name.partition("/")[0], ())):
            raise ValueError(f"{name}.parquet has empty cells")
        names = pl.col(pl.String).exclude("text").str.replace_all(CONTROL, " ")
        return held.with_columns(names, pl.col(format.TIME).to_physical())

    status, told = restored(Status, manifest["status"]), manifest["metrics"]
    curves = Curves(
        _series(table("metrics", format.METRICS)),
        origin=told["origin"] and harmless(told["origin"]),
        why_empty=harmless(told["why_empty"]),
        gaps=tuple(gap for gap in status.gaps if gap.what.endswith("metrics")),
    )
    return Saved(
        restored(datetime, manifest["saved"]),
        status,
        manifest["platform"] and harmless(manifest["platform"]),
        replace(_course(table, manifest), rounds_done=status.rounds.done or 0),
        _lines(table(f"logs/{number:05}", format.LOG) for number in range(manifest["log_parts"])),
        curves,
        Usage(
            tuple(_traces(table("usage", format.USAGE))), restored(tuple[Gap, ...], manifest["usage_gaps"])
        ),
    )


def _course(table: Table, manifest: dict[str, Any]) -> Course:
    tasks = table("tasks", format.TASKS).with_columns(line=0, key=0).select(TASKS.names()).cast(TASKS)
    rounds = tuple(map(Round._make, table("rounds", format.ROUNDS).iter_rows()))
    latest = tasks.filter(pl.col("site").is_last_distinct()).select(Task._fields).iter_rows()
    started, ended = (
        manifest[name] and restored(int, manifest[name]) for name in ("runner_started", "runner_ended")
    )
    return Course(
        runner_started=started,
        rounds=rounds,
        tasks=tasks,
        latest_task={task.site: task for task in map(Task._make, latest)},
        last_activity=tasks.select(pl.max_horizontal("start", "end").max()).item(),
        end=Line(0, 0, 0, "", ended, False, 0) if ended else None,
    )


def _lines(parts: Iterable[pl.DataFrame]) -> Lines:
    store, files = LogStore(2**62), dict[str, int]()
    for part in filter(len, parts):
        store.sites.update(part["log", "site"].unique().iter_rows())
        files = {name: number for number, name in enumerate(dict.fromkeys([*files, *part["file"].unique()]))}
        tidied, index = tidy(Ribbon.of(part["text"]), np.ones(part.height, bool))
        file = pl.col("file").replace_strict(files, return_dtype=pl.UInt32)
        logger = pl.col("logger").cast(pl.Categorical)
        store.restore(part.with_columns(tidied.text, file, logger, shown=True), index)
    store.files.update({number: name for name, number in files.items()})
    return store.lines()


def _series(metrics: pl.DataFrame) -> dict[str, dict[str, Points]]:
    series: dict[str, dict[str, Points]] = {}
    for (site, name), rows in metrics.group_by("site", "name", maintain_order=True):
        points = series.setdefault(str(name), {})[str(site)] = np.empty(rows.height, POINT)
        points["time"], points["step"], points["value"] = (
            rows["time"].fill_null(NO_TIME),
            rows["step"],
            rows["value"],
        )
    return series


def _traces(usage: pl.DataFrame) -> Iterator[Trace]:
    known = usage.drop_nulls([*format.TRACE, "time", "span"]).filter(
        pl.col("resource").is_in(list(RESOURCES))
    )
    for (site, resource, device, unit, origin), rows in known.group_by(format.TRACE, maintain_order=True):
        columns = rows.sort("time", maintain_order=True).select("time", "span", "value", "peak")
        if len(held := samples(*(column.to_numpy() for column in columns))):
            yield Trace(site, resource, device, unit, origin, held, rows["limit"][0])
