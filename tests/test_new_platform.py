"""A platform is one package and its lines in sources/platforms.py. Here a copy of trainwatch gains one."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import trainwatch_widgets
from tests.cluster import answering
from tests.https_server import Server, write_certificate
from tests.support import EXAMPLES

pytestmark = pytest.mark.slow

LISTED = """
from trainwatch_widgets.sources.cluster import Cluster

__all__ += ["Cluster"]
EXTRAS["Cluster"] = Extra("cluster", ("requests",))
FLAGS.append(Flag("cluster", "URL", "a made-up cluster", lambda url: Cluster(url, "token")))
"""
RULES = """
preempted:
  rules:
    - summary: "The cluster gave the machine of {site} to a day job."
      advice: Submit it in the evening.
      pattern: |
        DAY_SHIFT
"""
LOG = b"epoch 1 loss 0.5\nslot withdrawn: DAY_SHIFT\n"
JOB = {"id": "7", "state": "error", "created": "2026-03-01T12:00:00Z", "tasks": [{"name": "server"}]}


def test_a_platform_gets_its_name_flag_findings_and_checks_with_no_change_above_sources(tmp_path):
    copy = shutil.copytree(Path(trainwatch_widgets.__file__).parent, tmp_path / "trainwatch_widgets")
    (package := copy / "sources/cluster").mkdir()
    shutil.copy(EXAMPLES / "own_source.py", package / "__init__.py")
    (package / "rules.yaml").write_text(RULES)
    with (copy / "sources/platforms.py").open("a") as platforms:
        platforms.write(LISTED)
    certificate = write_certificate(tmp_path / "loopback.pem")
    environment = {**os.environ, "REQUESTS_CA_BUNDLE": certificate, "no_proxy": "127.0.0.1", "COLUMNS": "200"}

    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout

    assert python("-c", "from trainwatch_widgets import Cluster; print(Cluster.__name__)") == "Cluster\n"
    with Server(certificate, answering(JOB, LOG)).running() as server:
        status = python("-m", "trainwatch_widgets", "status", "7", "--cluster", server.url)
        doctor = python("-m", "trainwatch_widgets", "doctor", "--cluster", server.url)
    assert "The cluster gave the machine of the server to a day job." in status
    assert re.search(r"ok +cluster +1 jobs are listed", doctor)
