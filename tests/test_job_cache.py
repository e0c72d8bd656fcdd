"""A platform's list of jobs stays right although ended jobs are not asked for again."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import NOON
from trainwatch_widgets.errors import PartialError
from trainwatch_widgets.model import State
from trainwatch_widgets.sources.cloud.listing import JobCache
from trainwatch_widgets.sources.listing import JobRow
from trainwatch_widgets.times import EPOCH


class Platform:
    def __init__(self):
        self.clock, self.jobs, self.most = NOON, {}, None

    def cache(self):
        return JobCache(SimpleNamespace(now=lambda: self.clock), self._list)

    def _list(self, start):
        for count, job in enumerate(job for job in self.jobs.values() if job.submitted >= start):
            if count == self.most:
                raise PartialError("it breaks off.")
            yield job.run_id, job


STEP = st.tuples(
    st.sampled_from("abcd"),
    st.sampled_from([State.RUNNING, State.COMPLETED]),
    st.sampled_from([0, 4]),  # the minutes until a new job is listed
    st.sampled_from([0, 1, 60]),  # and until the next step
)


@given(steps=st.lists(STEP, max_size=12))
def test_every_change_shows(steps):
    platform = Platform()
    cache = platform.cache()
    for name, state, unlisted, pause in steps:
        before = platform.jobs.get(name)
        if not (before and before.state.final):
            submitted = before.submitted if before else platform.clock - timedelta(minutes=unlisted)
            platform.jobs[name] = JobRow(name, name, state, submitted=submitted)
        platform.clock += timedelta(minutes=pause)
        assert {job.run_id: job for job in cache.submitted_since(EPOCH)} == platform.jobs


def test_a_longer_range_lists_again_and_a_break_is_told_until_the_list_is_whole():
    platform = Platform()
    for days in (1, 2, 3):
        platform.jobs[days] = JobRow(str(days), "job", State.COMPLETED, submitted=NOON - timedelta(days))
    cache = platform.cache()
    platform.most = 1
    for _ in range(2):
        assert len(cache.submitted_since(NOON - timedelta(2))) == 1
        with pytest.raises(PartialError, match="breaks off"):
            cache.check_is_whole()
    platform.most = None
    assert len(cache.submitted_since(NOON - timedelta(3))) == 3
    cache.check_is_whole()
