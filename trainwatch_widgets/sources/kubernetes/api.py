"""Reads from the API server, with short timeouts and errors in plain words.

The client library finds the cluster, signs in and holds the connections. Its models are left aside, as making
them takes several times as long as the request, and a log is needed as bytes.
"""

import os
import re
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import urllib3

from trainwatch_widgets import debug
from trainwatch_widgets.errors import MissingExtraError, RefusedError, TrainwatchError, explain
from trainwatch_widgets.sources.cloud import connection
from trainwatch_widgets.sources.cloud.connection import Budget, Connection, Reply, reason_in, url_of
from trainwatch_widgets.sources.cloud.paging import Page, follow
from trainwatch_widgets.sources.replies import Json, fields

if TYPE_CHECKING:
    from requests import PreparedRequest

PLATFORM = "Kubernetes"
_PAGE = 500
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Api(Connection):
    """Thread-safe. A kind is named as in `kubectl`: "pods", or with its group and version "batch/v1/jobs"."""

    def __init__(self, namespace: str | None, kubeconfig: str | None, context: str | None) -> None:
        super().__init__(PLATFORM, self, Budget(2_000, 500))  # an API server queues what it cannot take
        self._namespace = namespace
        self._kubeconfig = kubeconfig
        self._context = context
        self._client: Any = None
        self._lock = threading.Lock()

    @property
    def namespace(self) -> str:
        self._connected()
        return self._namespace or "default"

    def get(self, kind: str, name: str, *, cluster_wide: bool = False) -> Json:
        return self.call(self._url(kind, cluster_wide, name))

    def list(self, kind: str, *, cluster_wide: bool = False, **query: str | None) -> Iterator[Json]:
        def read(token: object) -> Page:
            page = self.call(
                self._url(kind, cluster_wide), "GET", None, limit=_PAGE, **query, **{"continue": token}
            )
            return Page(page.get("items"), fields(page, "metadata").get("continue"))

        return follow(read)

    def log(self, pod: str, **query: object) -> bytes:
        url = self._url("pods", False, pod, "log")
        self.check(reply := self.request("GET", url, query={"timestamps": "true", **query}), url)
        return reply.content

    def sign(self, request: "PreparedRequest", refused: "PreparedRequest | None") -> None:
        settings = self._connected().configuration
        with debug.library_call(), self._lock:  # a token may be renewed here, by a program of the user's
            auth = settings.auth_settings().values()
        request.headers.update({entry["key"]: entry["value"] for entry in auth if entry["value"]})

    def check(self, reply: Reply, url: str) -> None:
        if reply.status_code == 401:
            raise TrainwatchError(
                "Kubernetes does not accept your sign-in. Check that `kubectl get pods` works."
            )
        lacking = reply.status_code == 403 and re.search(
            r'cannot (\w+) resource "([^"]+)"', reason_in(reply.content)
        )
        if lacking:
            ask = "Ask the cluster's administrator for the read-only role in trainwatch's manual."
            raise RefusedError(f"Your account may not {lacking[1]} {lacking[2]} there. {ask}", 403)
        super().check(reply, url)

    def close(self) -> None:
        """Drop idle connections. Later calls open new ones."""
        if self._client:
            self._client.rest_client.pool_manager.clear()

    def _url(self, kind: str, cluster_wide: bool, *rest: str) -> str:
        group, _, plural = kind.rpartition("/")
        parts = [*(() if cluster_wide else ("namespaces", self.namespace)), plural, *rest]
        root = f"/apis/{group}" if group else "/api/v1"
        host = self._connected().configuration.host.rstrip("/")
        return url_of(host + root, *parts)

    def _check_is_encrypted(self, url: str) -> None:
        """The kubeconfig decides, and `kubectl proxy` is plain HTTP."""

    def _transmit(self, request: "PreparedRequest") -> Reply:
        timeout = urllib3.Timeout(connect=connection.CONNECT_SECONDS, read=connection.SILENCE_SECONDS)
        pool = self._connected().rest_client.pool_manager
        try:
            reply = pool.request(
                "GET", request.url, headers=dict(request.headers), timeout=timeout, retries=False
            )
        except urllib3.exceptions.HTTPError as error:
            raise OSError(f"{type(error).__name__} {error}") from None
        return Reply(reply.status, reply.reason, reply.headers, bytes(reply.data))

    def _fault(self, error: OSError, server: str) -> TrainwatchError:
        if str(error).startswith("SSLError"):
            return TrainwatchError(f"{server} has a certificate that your kubeconfig does not trust.")
        return super()._fault(error, server)

    def _connected(self) -> Any:
        with self._lock:
            if self._client is None:
                self._client = self._connect()
            return self._client

    def _connect(self) -> Any:
        try:
            from kubernetes import client, config
        except ImportError:
            raise MissingExtraError("Reading Kubernetes", "kubernetes") from None

        settings = client.Configuration()
        files = self._kubeconfig or os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")  # noqa: PTH111
        in_cluster = "KUBERNETES_SERVICE_HOST" in os.environ and not (self._kubeconfig or self._context)
        try:
            with debug.library_call():
                if in_cluster and not any(Path(file).exists() for file in files.split(os.pathsep)):
                    config.load_incluster_config(settings)
                    self._namespace = self._namespace or _OWN_NAMESPACE.read_text().strip()
                else:
                    config.load_kube_config(files, self._context, settings, persist_config=False)
                    contexts, current = config.list_kube_config_contexts(files)
                    chosen = next(
                        (context for context in contexts if context["name"] == self._context), current
                    )
                    self._namespace = self._namespace or chosen["context"].get("namespace")
        except Exception as error:  # noqa: BLE001  each way of signing in has its own errors
            raise TrainwatchError(
                f"No cluster can be used from {files} ({explain(error)[:200].rstrip('.')}). "
                "Check that `kubectl get pods` works, or pass Kubernetes(kubeconfig=...)."
            ) from None
        if not settings.verify_ssl:  # the user's choice, which would be warned of in a cell at every request
            host = re.escape(str(urlsplit(settings.host).hostname))
            warnings.filterwarnings(
                "ignore", f"Unverified HTTPS request .* '{host}'", urllib3.exceptions.InsecureRequestWarning
            )
        settings.connection_pool_maxsize = 20
        return client.ApiClient(settings)
