"""A workspace's routes.

The SDK's public calls give no log, error, queue text or start time, return only the first page of
a pipeline's steps, and drop a cluster's node counts. So the services behind it are asked directly.
"""

import contextlib
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from trainwatch_widgets.errors import PartialError, RefusedError, TrainwatchError
from trainwatch_widgets.sources.azureml.address import WorkspaceAddress
from trainwatch_widgets.sources.azureml.connection import PLATFORM, AzureConnection
from trainwatch_widgets.sources.azureml.history import HistoryJobs
from trainwatch_widgets.sources.azureml.record import Details, Record, read_details, read_record
from trainwatch_widgets.sources.cloud.connection import url_of
from trainwatch_widgets.sources.cloud.paging import gathered
from trainwatch_widgets.sources.replies import Json, fields, link, text

API_VERSION = {"api-version": "2024-10-01"}
_TAG_PAGES = 20


class _Endpoints(NamedTuple):
    api: str
    studio: str | None
    tracking_uri: str
    hosts: frozenset[str]  # of all its services
    settings: Mapping[str, Any]


class _Tagged(NamedTuple):
    id: str
    tags: Mapping[str, Any]
    experiment: str | None


class Workspace:
    """Builds a workspace's URLs and reads its jobs. Thread-safe."""

    def __init__(self, address: WorkspaceAddress, connection: AzureConnection) -> None:
        self.address = address
        self.connection = connection
        self._discovered: _Endpoints | None = None
        self._history_jobs = HistoryJobs(connection)
        self._lock = threading.Lock()

    @property
    def tracking_uri(self) -> str:
        return self._endpoints().tracking_uri

    @property
    def settings(self) -> Mapping[str, Any]:
        """Its properties in Resource Manager."""
        return self._endpoints().settings

    def is_own(self, url: str) -> bool:
        """Return whether an address is one of the workspace's services, and so may have the user's token."""
        return urlsplit(url).netloc in self._endpoints().hosts

    def record(self, job_id: str) -> Record:
        url = self.history("runs", job_id)
        try:
            return read_record(self.connection.call(url), job_id)
        except RefusedError as error:
            if error.status != 404:
                raise
        raise RefusedError(f"The workspace {self.address.name} has no job {job_id!r}.", 404)

    def steps(self, job_id: str) -> list[Record]:
        runs = self.connection.pages(self.history("runs", job_id, "children"))
        return gathered(read_record(run) for run in runs if run.get("runId") not in (None, job_id))

    def details(self, job_id: str) -> Details:
        return read_details(self.connection.call(self.history("runs", job_id, "details")))

    def definition(self, job_id: str) -> Mapping[str, Any]:
        """Return what Resource Manager has of a job, which for a step or one from SDK v1 is nothing."""
        try:
            return fields(self.manage("jobs", job_id), "properties")
        except RefusedError as error:
            if error.status in (401, 403):
                raise
            return {}

    def tagged(self, key: str, value: str, known: str | None) -> list[str]:
        """Return the ids of the jobs with this tag. Other ways are tried until `known` is among them."""
        found: dict[str, str | None] = {}  # with each one's experiment

        def new(jobs: Iterable[_Tagged]) -> Iterator[str]:
            for job in jobs:
                if job.tags.get(key) == value and job.id not in found:
                    found[job.id] = job.experiment
                    yield job.id

        def search() -> Iterator[str]:
            broken_off = None
            is_found = False
            for query in ({"tag": f"{key}={value}"}, {"tag": key}, {}):
                if not query and known and not self.definition(known):
                    break  # it is from SDK v1, so the long list of all jobs lacks it too
                try:
                    with unless_unknown():
                        yield from new(self._tags_in_manager(query))
                except PartialError as error:
                    broken_off = error
                if is_found := bool(found) and known in (None, *found):
                    break
            # Jobs from SDK v1 are only in Run History. It takes a request for each experiment.
            experiments = frozenset(filter(None, found.values())) if is_found else None
            with unless_unknown():
                jobs = self.history_jobs(experiments)
                yield from new(_Tagged(record.id, record.tags, name) for record, name in jobs)
            if broken_off and (is_found or not found):
                raise broken_off

        return gathered(search())

    def history_jobs(self, experiments: frozenset[str] | None = None) -> Iterator[tuple[Record, str | None]]:
        return self._history_jobs.listed(self.history(), experiments)

    def files(self, container: str, folder: str = "") -> Iterator[tuple[str, str]]:
        """Yield the path and signed URL of each of a job's files, or of those in one folder."""
        url = f"{self.service('artifact/v2.0')}/artifacts/prefix/contentinfo"
        for file in self.connection.pages(url_of(url, "ExperimentRun", container, folder)):
            if file.get("path") and link(file.get("contentUri")):
                yield str(file["path"]), str(file["contentUri"])

    def default_datastore(self) -> str:
        stores = self.connection.pages(self.resource("datastores"), most=5, isDefault="true", **API_VERSION)
        marked = (str(store.get("name")) for store in stores if fields(store, "properties").get("isDefault"))
        return next(marked, "workspaceblobstore")

    def mlflow(self, method: str, route: str, request: Json) -> Json:
        parts = urlsplit(self.tracking_uri)
        path = parts.path.replace("/mlflow/v1.0/", "/mlflow/v2.0/")
        url = f"https://{parts.netloc}{path}/api/2.0/mlflow/{route}"
        if method == "POST":
            return self.connection.search(url, request)
        return self.connection.call(url, **request)

    def manage(self, *path: str, method: str = "GET") -> Json:
        """Read or act on one of the workspace's resources, through Resource Manager."""
        return self.connection.call(self.resource(*path), method, None, **API_VERSION)

    def resource(self, *path: str) -> str:
        return url_of(self.connection.sign_in.management_url() + self.address.path, *path)

    def in_region(self, region: str, *path: str) -> str:
        service = "providers", "Microsoft.MachineLearningServices", "locations", region
        own = url_of("", "subscriptions", self.address.subscription, *service, *path)
        return f"{self.connection.sign_in.management_url()}{own}"

    def history(self, *path: str) -> str:
        return url_of(self.service("history/v1.0"), *path)

    def service(self, name: str) -> str:
        return f"{self._endpoints().api}/{name}{self.address.path}"

    def studio_link(self, job_id: str) -> str | None:
        studio = self._discovered and self._discovered.studio
        return f"{url_of(studio, 'runs', job_id)}?wsid={self.address.path}" if studio else None

    def _tags_in_manager(self, query: Mapping[str, str]) -> Iterator[_Tagged]:
        for job in self.connection.pages(self.resource("jobs"), most=_TAG_PAGES, **API_VERSION, **query):
            own = fields(job, "properties")
            yield _Tagged(str(job.get("name")), fields(own, "tags"), text(own.get("experimentName")))

    def _endpoints(self) -> _Endpoints:
        with self._lock:
            self._discovered = self._discovered or self._discover()
            return self._discovered

    def _discover(self) -> _Endpoints:
        try:
            workspace = fields(self.manage(), "properties")
        except RefusedError as error:
            if error.status != 404:
                raise
            subscription, group, name = self.address
            raise TrainwatchError(
                f"There is no workspace {name!r} in resource group {group!r} of subscription {subscription}."
            ) from None
        self.connection.workspaces[self.address.path.lower()] = workspace
        url = link(workspace.get("discoveryUrl"))
        services = (
            self.connection.parsed(self.connection.request_unsigned("GET", url, {}, PLATFORM), url)
            if url
            else {}
        )
        if not link(services.get("api")):
            raise TrainwatchError(f"The workspace {self.address.name} does not say where its jobs are kept.")
        api = str(services["api"]).rstrip("/")
        studio = link(services.get("studio")) or "https://ml.azure.com"
        usual = f"azureml://{urlsplit(api).netloc}/mlflow/v1.0{self.address.path}"
        tracking_uri = (link(workspace.get("mlFlowTrackingUri")) or usual).rstrip("?/")
        hosts = frozenset(urlsplit(url).netloc for url in services.values() if link(url) and url != studio)
        page = studio.rstrip("/") if studio.startswith("https://") else None
        return _Endpoints(api, page, tracking_uri, hosts | {urlsplit(api).netloc}, workspace)


@contextlib.contextmanager
def unless_unknown() -> Iterator[None]:
    """Pass over a refusal which says that the service does not know the route, or what was asked for."""
    try:
        yield
    except RefusedError as error:
        if error.status not in (400, 404):
            raise
