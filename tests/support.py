"""Small helpers that many tests share."""

import json
import os
import re
import socket
import threading
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

RUNS = Path(__file__).parent / "runs"
NOON = datetime(2026, 3, 1, 12, tzinfo=timezone.utc)


def line(message, at=0.0, level="INFO", logger="Trainer"):
    """A line as NVFlare writes it, `at` seconds after noon."""
    return (
        f"{NOON + timedelta(seconds=at):%Y-%m-%d %H:%M:%S,%f}"[:-3] + f" - {logger} - {level} - {message}\n"
    )


def append(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def task_id(number):
    return f"{number:08}-0000-4000-8000-000000000000"


def server_says(message, at=0.0, level="INFO"):
    return line(
        f"[identity=simulator_server, run=simulate_job, wf=sag] - {message}", at, level, "ServerRunner"
    )


def start_simulator(workspace, at=0.0):
    """The beginning of a simulator's workspace, for tests that must control each byte and moment."""
    (workspace / "server" / "simulate_job").mkdir(parents=True)
    append(
        workspace / "server" / "log.txt", line("Create the Simulator Server.", at, logger="SimulatorRunner")
    )
    append(workspace / "server" / "log.txt", server_says("Server runner starting ...", at))
    return workspace


def finish_simulator(workspace, at=60.0):
    ending = server_says("Workflow: sag finalizing ...", at) + server_says("Server runner finished.", at)
    append(workspace / "server" / "log.txt", ending)


def eventually(condition, timeout=30):
    """Wait until a condition holds, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.05)
    return value


def pollers():
    return sum(thread.name == "trainwatch-poller" for thread in threading.enumerate())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for_port(port):
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(listening, 120)


def skip_outside_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


# The kernel's filter and the browser's must both pass these. A case with no lines must be refused.
FILTER_TABLE = json.loads((Path(__file__).parent / "filter_cases.json").read_text(encoding="utf-8"))


def write_filter_logs(folder):
    for site, lines in FILTER_TABLE["logs"].items():
        append(folder / site / "log.txt", "\n".join(lines) + "\n")
    return folder


def line_numbers(texts):
    return [int(re.search(r"#(\d+)", text)[1]) for text in texts]
