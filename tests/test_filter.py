import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import FILTER_TABLE, RUNS, append, line, line_numbers, write_filter_logs
from trainwatch_widgets import Job, TrainwatchError


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return Job(write_filter_logs(tmp_path_factory.mktemp("logs")), now=FILTER_TABLE["now"])


@pytest.fixture(scope="module")
def recorded_job():
    return Job(RUNS / "2.9.0-sim-client-exception" / "workspace")


@pytest.mark.parametrize("case", FILTER_TABLE["cases"], ids=lambda case: case["name"])
def test_the_shared_table(job, case):
    if case["lines"] is None:
        with pytest.raises(TrainwatchError, match="regular expression"):
            job.logs(**case["filter"])
    else:
        assert line_numbers(job.logs(**case["filter"]).text) == case["lines"]


@given(
    site=st.none() | st.sampled_from(["server", "site-2"]),
    grep=st.text("Rrun=[.(- ", max_size=3),
    exclude=st.sampled_from(["", "task", "AUX"]),
    number=st.none() | st.integers(0, 3),
    logger=st.sampled_from([None, "FedAvg", "Fed"]),
    tail=st.integers(-1, 700),
)
def test_filters_equal_the_same_steps_in_pandas(recorded_job, site, grep, exclude, number, logger, tail):
    lines = recorded_job.logs()
    lines = lines[lines.text.str.lower().str.contains(grep.lower(), regex=False)]
    lines = lines[~lines.text.str.lower().str.contains(exclude.lower() or "\0")]
    for column, value in (("site", site), ("round", number), ("logger", logger)):
        lines = lines if value is None else lines[lines[column] == value]
    found = recorded_job.logs(site=site, grep=grep, exclude=exclude, round=number, logger=logger, tail=tail)
    assert found.text.tolist() == (lines.tail(tail) if tail > 0 else lines).text.tolist()


def test_a_tail_is_right_when_the_newest_lines_were_not_read_last(tmp_path):
    job = Job(tmp_path)
    for poll in range(70):
        site, at = ("fast", 1000 + poll) if poll % 7 == 0 else ("slow", poll)
        append(tmp_path / f"{site}.log", line(f"poll {poll}", at) * 5)
        everything = job.logs()
        assert job.logs(tail=3).equals(everything.tail(3).reset_index(drop=True))
    assert len(job._watch.reading.lines.blocks) < 32


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"site": "site-9"}, "It has site-1 and site-2"),
        ({"level": "loud"}, "DEBUG, INFO"),
        ({"tail": "ten"}, "whole number"),
        ({"round": "2"}, "whole number"),
        ({"grep": ["a", "b"]}, "regex=True"),
        ({"site": 1}, "It has site-1"),
    ],
)
def test_a_bad_filter_says_what_would_do(job, options, advice):
    with pytest.raises(TrainwatchError, match=advice):
        job.logs(**options)
