import tempfile
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import NOON, append, line
from trainwatch_widgets import Job, TrainwatchError
from trainwatch_widgets.masking import harmless
from trainwatch_widgets.times import parse_since
from trainwatch_widgets.wording import duration

TOKEN = "0b1c2d3e-1111-4222-8333-444455556666"


def read(data):
    with tempfile.TemporaryDirectory() as folder:
        append(Path(folder, "a.log"), data)
        return Job(Path(folder, "a.log")).logs()


@pytest.mark.parametrize(
    ("text", "level", "logger", "message"),
    [
        ("2026-03-01 12:00:00,250 - FedAvg - INFO - [identity=s, run=r]: old", "INFO", "FedAvg", "old"),
        ("2026-03-01 12:00:00,250 - a.b - WARNING - [identity=s, run=r] - new", "WARNING", "a.b", "new"),
        (
            "2026-03-01 12:00:00,250 - Tx - INFO - [server] download - done",
            "INFO",
            "Tx",
            "[server] download - done",
        ),
        ("2026-03-01 12:00:00,250 - ERROR - the console", "ERROR", None, "the console"),
        ("\x1b[31m2026-03-01 12:00:00,250 - T - ERROR - red\x1b[0m", "ERROR", "T", "red"),
        ("[2026-03-01T12:00:00.250123] Azure ML", None, None, "Azure ML"),
        ("2026-03-01T21:00:00.25+09:00 WARN zoned", "WARNING", None, "zoned"),
        ("2026/03/01 12:00:00.250 [CRITICAL] slashes", "CRITICAL", None, "slashes"),
        ("2026-03-01 12:00:00,250 INFORMATION is no level", None, None, "INFORMATION is no level"),
        ("2026-03-01 12:00:00,250 - T - INFO - 10%\r60%\r100%\r", "INFO", "T", "100%"),
    ],
)
def test_headers(text, level, logger, message):
    (row,) = read(text + "\n").astype(object).where(lambda table: table.notna(), None).itertuples()
    assert (row.time, row.level, row.logger) == (NOON + timedelta(seconds=0.25), level, logger)
    assert row.message == message


def test_an_impossible_date_is_just_text():
    logs = read(line("first") + "2026-13-45 99:00:00,000 - T - ERROR - damaged\n")
    assert logs.time.tolist() == [NOON, NOON]


def test_a_bom_crlf_and_a_title_change_nothing_else():
    clean = line("one") + "  more\n\n" + line("two", 1, "ERROR")
    saved = read(b"\xef\xbb\xbf" + f"Log of Monday\n{clean}".replace("\n", "\r\n").encode())
    assert saved.text[0] == "Log of Monday"
    assert pd.isna(saved.time[0])
    assert saved[1:].drop(columns="line").reset_index(drop=True).equals(read(clean).drop(columns="line"))


@given(st.lists(st.binary(max_size=40) | st.text(max_size=40).map(str.encode), min_size=1, max_size=8))
def test_any_bytes_give_one_printable_row_for_each_line(lines):
    data = b"start\n" + b"\n".join(lines) + b"\n"
    logs = read(data)
    assert logs.line.tolist() == list(range(1, data.count(b"\n") + 1))
    assert not any(ord(char) < 32 and char != "\t" for char in "".join(logs.text))


@given(st.lists(st.lists(st.integers(0, 50) | st.none(), max_size=12), min_size=2, max_size=4))
def test_each_files_own_order_is_kept_and_untimed_lines_stay_attached(files):
    with tempfile.TemporaryDirectory() as folder:
        for number, times in enumerate(files):
            text = line("first") + "".join("more\n" if at is None else line("timed", at) for at in times)
            append(Path(folder, f"{number}.log"), text)
        logs = Job(folder).logs()
    for _, own in logs.groupby("file"):
        assert own.line.tolist() == list(range(1, len(own) + 1))
    assert (logs.file == logs.file.shift())[logs.text == "more"].all()
    assert logs.groupby("file").time.cummax().is_monotonic_increasing


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"New client site-1@h joined. Sent token: {TOKEN}.  Total clients: 1", TOKEN),
        (f"registered client:site-1 for project p. Token:{TOKEN} SSID:", TOKEN),
        (f"GetTask: Return task: train to client: site-1 ({TOKEN}) ", TOKEN),
        (f"{{'token': '{TOKEN}'}}", TOKEN),
        ("GET https://a.blob.core.windows.net/c/log.txt?sv=1&sig=AbC%2Bdef%3D&se=2", "AbC%2Bdef"),
        ("https://b.s3.amazonaws.com/k?X-Amz-Signature=0123abcd", "0123abcd"),
        (f"{{'__token__': '{TOKEN}'}}", TOKEN),
        ("'token_signature': 'c2lnbmVk'", "c2lnbmVk"),
        ("sas_token=sig=AbCdEfGhIjKlMnOpQrStUv%3D&sv=1", "AbCdEf"),
        ("next=https%3A%2F%2Fa%3Fsv%3D1%26sig%3DAbCdEf", "AbCdEf"),
        ("https://ghp_0123456789abcdefghij@example.org/x", "ghp_0123"),
        ("MLFLOW_TRACKING_PASSWORD=hunter2", "hunter2"),
        ("Authorization: Bearer abc.def-ghi_jkl", "abc.def-ghi_jkl"),
        ("postgresql://me:p@ss:word@db/mlflow", "ss:word"),
        ("AccountName=a;AccountKey=c2VjcmV0==;", "c2VjcmV0"),
    ],
)
def test_secrets_are_masked_in_logs_and_in_any_other_text(text, secret):
    masked = read(line(text)).message[0]
    assert secret not in masked
    assert "***" in masked
    assert masked == harmless(text)


@pytest.mark.parametrize(
    "text",
    [
        f"name=train, id={TOKEN}",
        "Sent token.  Total clients: 1",
        "tokens=512 sigma=0.1",
        "tcp://host:8002/a@b",
        "http://host:5000?user=me@example.org",
        "MAX_TOKENS=1024 sig=0.05",
    ],
)
def test_look_alikes_are_not(text):
    assert read(line(text)).message[0] == text


@given(
    st.integers(0, 99),
    st.integers(0, 99),
    st.sampled_from(["{}h{}m", " {} H {} min ", "{} hours {} minutes"]),
)
def test_durations(hours, minutes, spelling):
    assert parse_since(spelling.format(hours, minutes)) == timedelta(hours=hours, minutes=minutes)


@pytest.mark.parametrize("text", ["2026-03-01T12:00:00Z", "2026-03-01 12:00", "2026-03-01t13:00:00+01:00"])
def test_times(text):
    assert parse_since(text) == NOON


@pytest.mark.parametrize("value", ["5", "3600", 300, "", "5 months", "01/02/2026", "-5m"])
def test_an_ambiguous_since_is_refused(value):
    with pytest.raises(TrainwatchError, match="neither a duration"):
        parse_since(value)


def test_durations_in_words():
    assert list(map(duration, [0.4, 41, 252, 3601, 90000])) == ["0 s", "41 s", "4 m 12 s", "1 h", "1 d 1 h"]


def test_a_printed_date_is_not_a_header(tmp_path):
    append(tmp_path / "a.log", line("a table:"))
    job = Job(tmp_path)
    job.logs()
    append(tmp_path / "a.log", "2027-01-01 00:00:00    1.5\n" + line("next", 1))
    assert job.logs().time.tolist() == [NOON, NOON, NOON + timedelta(seconds=1)]
    assert job.logs().message[1] == "2027-01-01 00:00:00    1.5"
