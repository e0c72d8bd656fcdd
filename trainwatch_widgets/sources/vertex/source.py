"""The `Vertex` source."""

import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from trainwatch_widgets.errors import BadOptionError, BadValueError, in_python
from trainwatch_widgets.sources.base import Check, Run
from trainwatch_widgets.sources.cloud.options import matching
from trainwatch_widgets.sources.listing import Lister
from trainwatch_widgets.sources.vertex.api import Api, quoted
from trainwatch_widgets.sources.vertex.entries import FIELDS
from trainwatch_widgets.sources.vertex.jobs import Label
from trainwatch_widgets.sources.vertex.listing import lister
from trainwatch_widgets.sources.vertex.monitoring import series_query
from trainwatch_widgets.sources.vertex.run import VertexRun

_LABEL = re.compile(r"([\w-]+)(?:=([\w-]+))?")


class Vertex:
    """Custom training jobs on Google's Vertex AI. A job's replicas are the sites.

    Parameters
    ----------
    project, location
        The project's id, and the region, such as ``"europe-west4"``.
    credentials
        From ``google-auth``. By default, Application Default Credentials.
    label
        The label that the jobs of one run share, where each site is a job: a key such as ``"study"``,
        or ``"study=lungs"``.
    endpoints
        Other base URLs, by the keys ``"aiplatform"``, ``"logging"`` and ``"monitoring"``, or one for all.
    """

    def __init__(
        self,
        project: str,
        location: str,
        *,
        credentials: Any = None,
        label: str | None = None,
        endpoints: Mapping[str, str] | str | None = None,
    ) -> None:
        matching(
            "project", project, "[a-z0-9][a-z0-9.:-]*", "is not a project's id. See `gcloud projects list`."
        )
        matching("location", location, "[a-z]+-[a-z]+[0-9]+", "is not a region, such as 'europe-west4'.")
        if credentials is not None and not hasattr(credentials, "refresh"):
            raise BadOptionError("credentials= takes those of google-auth, such as google.auth.default()[0].")
        parts = _LABEL.fullmatch(label) if isinstance(label, str) else None
        if label is not None and not parts:
            raise BadOptionError(f"{label!r} is not a label. Give a key such as 'study', or 'study=lungs'.")
        self._label = Label(parts[1], parts[2]) if parts else None
        self._api = Api(project, location, credentials, endpoints)

    def __repr__(self) -> str:
        label = f", label={str(self._label)!r}" if self._label else ""
        return f"Vertex({self._api.project!r}, {self._api.location!r}{label})"

    def _open(self, run_id: str | None) -> Run:
        if not (run_id or (self._label and self._label.value)):
            example = in_python("Vertex(..., label='study=lungs')")
            raise BadOptionError(f"Name a job by its id or display name, or pass {example}.")
        return VertexRun(self._api, run_id, self._label)

    def _lister(self) -> Lister:
        return lister(self._api, self._label)

    def _checks(self, run_id: str | None) -> Iterator[Check]:
        api = self._api

        def sign_in() -> str:
            api.sign_in.fetch()
            return "got a token"

        def jobs() -> str:
            api.call(api.jobs_url, pageSize=1)
            return f"the custom jobs of {api.project} in {api.location} can be listed"

        def logs() -> str:
            api.entries(f"timestamp>={quoted(api.now())}", FIELDS)
            return "the jobs' logs can be read"

        def usage() -> str:
            now = api.now()
            query = series_query("cpu", [], now - timedelta(minutes=5), now)
            api.monitoring.call(api.series_url, "GET", None, **query, pageSize=1)
            return "the jobs' usage can be read"

        yield "sign-in", sign_in
        yield "project", jobs
        yield "Logging", logs
        yield "Monitoring", usage


def from_flag(value: str) -> Vertex:
    """Return the source for PROJECT/LOCATION or PROJECT/LOCATION/LABEL."""
    project, *rest = value.split("/", 2)
    if not rest:
        raise BadValueError("vertex", value, "names no region. Write it like my-project/europe-west4.")
    return Vertex(project, rest[0], label=rest[1] if rest[1:] else None)
