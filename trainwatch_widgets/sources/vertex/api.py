"""Sign in to Google Cloud, and call the three services that know of a job."""

import json
import math
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from trainwatch_widgets.errors import in_python
from trainwatch_widgets.sources.cloud.connection import SILENCE_SECONDS, Budget, Connection, Reply
from trainwatch_widgets.sources.cloud.options import Endpoints, base_urls
from trainwatch_widgets.sources.cloud.paging import Page, token_pages
from trainwatch_widgets.sources.cloud.signing import BearerToken, signing_in
from trainwatch_widgets.sources.replies import Json
from trainwatch_widgets.times import UTC

if TYPE_CHECKING:
    from requests import PreparedRequest

PLATFORM = "Vertex AI"
APIS = {"aiplatform": PLATFORM, "logging": "Cloud Logging", "monitoring": "Cloud Monitoring"}
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_LOG_IN = "`gcloud auth application-default login`"


class SignIn(BearerToken):
    """With no `credentials`, Application Default Credentials are looked for at the first request."""

    def __init__(self, credentials: Any) -> None:
        super().__init__(self.fetch)
        self._credentials = credentials
        self._last_token: str | None = None

    def sign(self, request: "PreparedRequest", refused: "PreparedRequest | None") -> None:
        super().sign(request, refused)
        if project := getattr(self._credentials, "quota_project_id", None):
            request.headers["x-goog-user-project"] = project

    def fetch(self) -> tuple[str, float]:
        """Return a token other than the last one, and when it expires."""
        advice = f"Run {_LOG_IN}, or pass {in_python('Vertex(credentials=...)')}."
        with signing_in("Google Cloud", "vertex", advice):
            import google.auth.credentials
            from google.auth.transport.requests import Request

            auth: Any = google.auth  # its functions have no types
            found = self._credentials or auth.default(_SCOPES)[0]
            self._credentials = found = auth.credentials.with_scopes_if_required(found, _SCOPES)
            if not found.valid or found.token == self._last_token:
                found.refresh(partial(Request(), timeout=SILENCE_SECONDS))
        self._last_token = found.token
        return found.token, found.expiry.replace(tzinfo=UTC).timestamp() if found.expiry else math.inf


class Service(Connection):
    def __init__(self, api: str, project: str, sign_in: SignIn) -> None:
        super().__init__(APIS[api], sign_in)
        self._api = api
        self.project = project

    def pages(self, url: str, key: str, **query: object) -> Iterator[Json]:
        """Yield the items under `key` in each page of a listing."""
        ask = partial(self.call, url, "GET", None, **query, prettyPrint="false")
        return token_pages(lambda token: ask(pageToken=token), key, "nextPageToken")

    def advice(self, reply: Reply, reason: str, url: str) -> str:
        if reply.status_code == 401:
            return f"Sign in again with {_LOG_IN}."
        if reply.status_code != 403:
            return ""
        if b"SERVICE_DISABLED" in reply.content or "has not been used in project" in reason:
            return f"Run `gcloud services enable {self._api}.googleapis.com --project {self.project}`."
        if b"ACCESS_TOKEN_SCOPE_INSUFFICIENT" in reply.content:
            return f"Give this machine the cloud-platform scope, or sign in with {_LOG_IN}."
        if b"USER_PROJECT_DENIED" in reply.content:
            return "Ask for roles/serviceusage.serviceUsageConsumer on the quota project of your credentials."
        role = "user" if url.endswith(":cancel") else "viewer"
        return f"Check the project's id, {self.project}, and ask for roles/{self._api}.{role} on it."


class Api(Service):
    """Vertex AI for one project in one region, and the two other services. Thread-safe."""

    def __init__(self, project: str, location: str, credentials: Any, endpoints: Endpoints) -> None:
        self.sign_in = SignIn(credentials)
        super().__init__("aiplatform", project, self.sign_in)
        self.location = location
        self.logging = Service("logging", project, self.sign_in)
        self.monitoring = Service("monitoring", project, self.sign_in)
        self.others = [self.logging, self.monitoring]
        hosts = {"aiplatform": f"{location}-aiplatform", "logging": "logging", "monitoring": "monitoring"}
        urls = base_urls(endpoints, {api: f"https://{host}.googleapis.com" for api, host in hosts.items()})
        self.jobs_url = f"{urls['aiplatform']}/v1/projects/{project}/locations/{location}/customJobs"
        self.series_url = f"{urls['monitoring']}/v3/projects/{project}/timeSeries"
        self._entries_url = f"{urls['logging']}/v2/entries:list"
        self.logging.budget = logging_budget(self._entries_url, project)

    def entries(self, condition: str, fields: str, *, order: str = "asc", token: object = None) -> Page:
        """Return one page of the training jobs' log entries, with only these `fields`."""
        body = {
            "resourceNames": [f"projects/{self.project}"],
            "filter": f'resource.type="ml_job" AND {condition}',
            "orderBy": f"timestamp {order}",
            "pageSize": 1000,
            **({"pageToken": token} if token else {}),
        }
        mask = f"entries({fields}),nextPageToken"
        reply = self.logging.search(self._entries_url, body, fields=mask, prettyPrint="false")
        return Page(reply.get("entries"), reply.get("nextPageToken"))


@cache
def logging_budget(url: str, project: str) -> Budget:
    """Return the budget that all sources of a project share: 55 of the 60 calls that it may make a minute."""
    return Budget(15, 40 / 60, reserve=5)


def quoted(value: str | datetime) -> str:
    """Return a value as a string in one of Google's filters."""
    return json.dumps(value if isinstance(value, str) else rfc3339(value), ensure_ascii=False)


def any_of(values: Iterable[str]) -> str:
    return f"({' OR '.join(map(quoted, values))})"


def rfc3339(at: datetime) -> str:
    """Return a time with all nine decimals that Google keeps, so that times sort as text."""
    return f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}000Z"
