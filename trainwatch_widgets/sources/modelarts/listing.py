"""The jobs of a project, for the fleet."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import takewhile

from trainwatch_widgets.errors import TrainwatchError
from trainwatch_widgets.sources.cloud.paging import Page, follow
from trainwatch_widgets.sources.listing import JobRow
from trainwatch_widgets.sources.modelarts.api import Api
from trainwatch_widgets.sources.modelarts.job import TrainingJob
from trainwatch_widgets.sources.replies import fields, items

_PAGE = 50


def list_rows(api: Api, start: datetime) -> Iterator[JobRow]:
    """Yield the jobs from the newest on. One that is submitted meanwhile makes another come twice."""
    seen: set[str] = set()
    step = 1

    def read(place: object) -> Page:
        nonlocal step
        offset = place if isinstance(place, int) else 0
        reply = api.search_jobs(offset, _PAGE)
        if "items" not in reply and "total" not in reply:
            raise TrainwatchError("ModelArts answered without a list of jobs.")
        records = items(reply.get("items"))
        ids = {str(fields(record, "metadata").get("id")) for record in records}
        # The reference says that the offset counts pages. Some clients count jobs, which would show here.
        if offset == 1 and len(ids & seen) > _PAGE // 2:
            step = _PAGE
        seen.update(ids)
        return Page(records, offset + step if len(records) >= _PAGE else None)

    rows = (TrainingJob(record).row() for record in follow(read))
    return takewhile(lambda row: (row.submitted or start) >= start, rows)


def with_attempts(api: Api, row: JobRow) -> JobRow:
    """Return the row with the interruptions in the job's own record, if the list did not have them."""
    if not (row.started and row.interruptions is None):
        return row
    own = TrainingJob(api.get(row.run_id)).row()
    return replace(row, interruptions=own.interruptions, downtime=own.downtime)
