"""A real provisioned NVFlare system on loopback, with mutual TLS and a process for each participant."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import zipfile
from importlib.metadata import distribution

import psutil
import yaml

from tests.flare_job import write_job
from tests.support import eventually, free_port, older
from trainwatch_widgets import Flare, TrainwatchError
from trainwatch_widgets.sources.flare.connection import Link

SITES = ("site-1", "site-2", "site-3")
ORGS = {"server": "hub", "site-1": "a", "site-2": "b", "site-3": "c"}
ZONES = {"server": "America/New_York", "site-3": "Asia/Kolkata"}
PARTICIPANTS = """
  - {name: localhost, type: server, org: hub}
  - {name: site-1, type: client, org: a}
  - {name: site-2, type: client, org: b}
  - {name: site-3, type: client, org: c}
  - {name: admin@example.com, type: admin, org: hub, role: project_admin}
  - {name: lead@example.com, type: admin, org: a, role: lead}
  - {name: member@example.com, type: admin, org: a, role: member}
"""
# 2.4.0 uses a module that it does not import, and that a current `cryptography` does not import for it.
NVFLARE = "import cryptography.hazmat.primitives.serialization.pkcs12, nvflare.cli; nvflare.cli.main()"
# An older MLflow resets logging as it makes a store, so the server must not be the one to.
MAKE_STORE = "import mlflow, sys; mlflow.MlflowClient(sys.argv[1]).search_experiments()"
# The server, with a way to age a session: half an hour is not a setting.
SERVER = """
import gc, pathlib, runpy, threading, time
from nvflare.fuel.hci.server.sess import SessionManager

def age_session(flag=pathlib.Path("age-session").absolute()):
    while not time.sleep(0.2):
        if flag.exists():
            manager = next(one for one in gc.get_objects() if type(one) is SessionManager)
            newest = list(manager.sessions.values())[-1]
            newest.mark_active = lambda: None  # or a poll could revive it before each of the server's checks
            while newest in list(manager.sessions.values()):
                newest.last_active_time = 0
                time.sleep(0.1)
            flag.unlink()

threading.Thread(target=age_session, daemon=True).start()
runpy.run_module("nvflare.private.fed.app.server.server_train", run_name="__main__", alter_sys=True)
"""


def project():
    """The builders are those of the installed version's own sample."""
    sample = distribution("nvflare").locate_file("nvflare/lighter/dummy_project.yml")
    builders, participants = yaml.safe_load(sample.read_text())["builders"], yaml.safe_load(PARTICIPANTS)
    port = participants[0]["fed_learn_port"] = free_port()
    if older("nvflare", "2.7"):  # administrators have a port of their own
        admin_port = participants[0]["admin_port"] = eventually(lambda: {free_port()} - {port}).pop()
        (files,) = (builder for builder in builders if builder["path"].endswith("StaticFileBuilder"))
        files["args"]["overseer_agent"]["args"]["sp_end_point"] = f"localhost:{port}:{admin_port}"
    return {"api_version": 3, "name": "trial", "participants": participants, "builders": builders}


class FlareSystem:
    """A server and three sites. The lead and the member belong to site-1's organisation."""

    def __init__(self, folder):
        self.folder, self.kits = folder, folder / "trial" / "prod_00"
        self.store = folder / "stores" / "jobs-storage"
        self.admin, self.lead, self.member = (
            self.kits / f"{name}@example.com" for name in ("admin", "lead", "member")
        )
        self._tracking_uri = f"sqlite:///{folder / 'mlflow.db'}"
        self._environment = {**os.environ, "HOME": str(folder), "PYTHONUNBUFFERED": "1"}
        self._processes, self._sources, self._links, self._gates = {}, {}, {}, {}

    def __enter__(self):
        try:
            self._provision()
            self.start(*ORGS)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        for link in self._links.values():
            link.close()
        self.kill(*self._processes)

    def kit(self, name):
        return self.kits / ("localhost" if name == "server" else name)

    def console(self, name):
        """The file that takes all that a participant and its jobs print."""
        return self.folder / f"{name}.console.txt"

    def process(self, name):
        return self._processes[name]

    def start(self, *names):
        """Start participants, or start them again, and wait until every login and these sites are back."""
        for name in names:
            role = "server" if name == "server" else "client"
            program = (
                ["-c", SERVER] if name == "server" else ["-m", "nvflare.private.fed.app.client.client_train"]
            )
            kit = self.kit(name)
            options = ["secure_train=true", f"uid={kit.name}", f"org={ORGS[name]}", "config_folder=config"]
            with self.console(name).open("ab") as console:
                self._processes[name] = psutil.Popen(
                    [sys.executable, *program, "-m", kit, "-s", f"fed_{role}.json", "--set", *options],
                    cwd=kit,
                    env={**self._environment, "TZ": ZONES.get(name, "UTC")},
                    stdin=subprocess.DEVNULL,
                    stdout=console,
                    stderr=console,
                )
        if "server" in names:  # each login tries again at its own time, up to ten seconds apart
            eventually(lambda: all(map(self._answers, self._links)), 180)
        if sites := set(names) - {"server"}:
            eventually(lambda: sites <= self._replying(), 180)

    def kill(self, *names):
        """End participants and their jobs as a power cut would."""
        for parent in [self._processes.pop(name) for name in names]:
            with contextlib.suppress(psutil.NoSuchProcess):
                parent.suspend()  # so that it starts nothing, and reports no child's end
                for process in [*parent.children(recursive=True), parent]:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        process.kill()
            parent.wait()

    def expire_newest_session(self):
        """Return once the server has ended it for being idle."""
        flag = self.kit("server") / "age-session"
        flag.touch()
        eventually(lambda: not flag.exists(), 60)

    def ask(self, command, kit=None):
        """Run a command of NVFlare's admin console."""
        return self._link(kit or self.admin).ask(command)

    def flare(self, kit=None):
        """A source that stays logged in from one test to the next, as each login takes seconds."""
        self.ask("check_status server", kit)
        return self._sources[kit or self.admin]

    def submit(self, *, by=None, mlflow=False, **meta):
        """Submit a job with these changes to its meta. Its sites wait in round 1 for `release`."""
        job = self.folder / f"job-{len(self._gates)}"
        gate = job.with_suffix(".go")
        # The server takes many seconds to import MLflow.
        write_job(job, gate=gate, store=self._tracking_uri if mlflow else None, **meta)
        job_id = self.ask(f"submit_job {job}", by).meta["job_id"]
        self._gates[job_id] = gate
        return job_id

    def wait_until_held(self, job_id):
        eventually(lambda: all(b"held: " in self.log(site, job_id) for site in SITES), 240)

    def release(self, job_id):
        self._gates[job_id].touch()

    def record(self, job_id):
        return json.loads((self.store / job_id / "meta").read_text())

    def archived(self, job_id, path):
        with zipfile.ZipFile(self.store / job_id / "workspace") as archive:
            return archive.read(path)

    def stored_points(self, site, metric):
        query = "select count(*) from metrics join runs using (run_uuid) where name like ? and key = ?"
        with contextlib.closing(sqlite3.connect(self.folder / "mlflow.db")) as store:
            return store.execute(query, (f"{site}-%", metric)).fetchone()[0]

    def log(self, name, job_id):
        """A job's log as it is on disk."""
        file = self.kit(name) / job_id / "log.txt"
        if file.exists():
            return file.read_bytes()
        return self.archived(job_id, "log.txt") if name == "server" else b""

    def _link(self, kit):
        if kit not in self._links:
            self._sources[kit] = Flare(kit)
            self._links[kit] = Link(self._sources[kit]._connection)
        return self._links[kit]

    def _provision(self):
        (self.folder / "project.yml").write_text(yaml.safe_dump(project()))
        provision = [sys.executable, "-c", NVFLARE, "provision", "-p", "project.yml", "-w", "."]
        programs = [
            subprocess.Popen(command, cwd=self.folder, env=self._environment)
            for command in (provision, [sys.executable, "-c", MAKE_STORE, self._tracking_uri])
        ]
        assert [program.wait() for program in programs] == [0, 0]
        settings = self.kit("server") / "local" / "resources.json.default"
        settings.write_text(settings.read_text().replace("/tmp/nvflare", str(self.store.parent)))

    def _answers(self, kit):
        try:
            self.ask("check_status server", kit)
        except TrainwatchError:
            return False
        return True

    def _replying(self):
        try:
            rows = self.ask("check_status client").rows("client_status")
        except TrainwatchError:
            return set()
        return {row["client_name"] for row in rows if row["status"] != "no_reply"}
