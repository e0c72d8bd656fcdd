import shutil
import time

import pytest
from hypothesis import HealthCheck, settings

from tests.mlflow_stores import Store
from tests.support import RUNS, eventually, pollers
from trainwatch_widgets import Job

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def open_job():
    """Makes jobs, and checks that closing them leaves no poller."""
    jobs = []

    def make(*arguments, **options):
        jobs.append(Job(*arguments, **{"interval": 0.05, **options}))
        return jobs[-1]

    yield make
    for job in jobs:
        job.close()
    eventually(lambda: pollers() == 0)


@pytest.fixture
def recorded(tmp_path):
    """A copy of a recorded workspace that the test may change."""
    return lambda name: shutil.copytree(RUNS / name / "workspace", tmp_path / name)


@pytest.fixture
def machine_zone(monkeypatch):
    def set_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield set_zone
    monkeypatch.undo()
    time.tzset()


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """MLflow takes seconds to make one, so tests copy this."""
    path = tmp_path_factory.mktemp("mlflow") / "empty.db"
    Store(f"sqlite:///{path}").client.search_experiments()
    return path


@pytest.fixture
def sqlite_store(empty_database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MLflow makes folders for artifacts there
    return Store(f"sqlite:///{shutil.copy(empty_database, tmp_path / 'store.db')}")
