"""The connection to Azure ML: which cloud it is in, who signs in, and what to do about a refusal."""

import os
import re
import threading
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from trainwatch_widgets import debug
from trainwatch_widgets.errors import MissingExtraError
from trainwatch_widgets.sources.azureml.address import Account
from trainwatch_widgets.sources.cloud import blobs
from trainwatch_widgets.sources.cloud.azure_sign_in import AzureSignIn
from trainwatch_widgets.sources.cloud.connection import Budget, Connection, Reply
from trainwatch_widgets.sources.cloud.paging import MOST_PAGES, linked_pages
from trainwatch_widgets.sources.cloud.signing import BearerToken
from trainwatch_widgets.sources.replies import Json

PLATFORM = "Azure ML"
# Resource Manager allows 250 reads, refilled at 25 a second. Run History and MLflow document no limit.
BUDGET = {"size": 240, "per_second": 20, "reserve": 100}
_PUBLIC_CLOUD = "https://management.azure.com"
IDENTITY_ADVICE = (
    "The workspace's storage admits only identities. "
    "Ask for the Storage Blob Data Reader role on its storage account."
)
_PRIVATE_LINK = re.compile(r"(?i)private[ -]?(?:link|endpoint)|public ?network|network[- ]isolat|\bvnet\b")
_ROLE = re.compile(r"(?i)does not have (?:authorization|permission)|to perform action|\brole\b")
_PRIVATE_ADVICE = (
    "The workspace is behind a private link. Work from a compute instance or a VPN in its virtual network, "
    "and check that its names resolve to private addresses there."
)


class SignIn:
    """The cloud's address, and a token for it. An `MLClient` brings its own cloud and credential."""

    def __init__(self, ml_client: Any, credential: Any, account: Account) -> None:
        own = getattr(ml_client, "_credential", None)  # it has no public way to hand that out
        given = own if credential is None and hasattr(own, "get_token") else credential
        self._azure = AzureSignIn(given, "AzureML", "azure", account.tenant, account.authority)
        self._ml_client = ml_client
        self._management_url = None if ml_client else account.management_url
        self._lock = threading.Lock()
        self.token = BearerToken(lambda: self._azure.fetch(f"{self.management_url()}/.default"))
        self.storage_token = BearerToken(lambda: self._azure.fetch(blobs.SCOPE))

    def management_url(self) -> str:
        with self._lock:
            if self._management_url is None:
                try:
                    with debug.library_call():
                        self._management_url = self._find_cloud()
                except ImportError:
                    raise MissingExtraError("Reading Azure ML", "azure") from None
                except Exception as error:  # noqa: BLE001  the SDK signs in first, and credentials have their own errors
                    raise self._azure.failure(str(error).strip() or type(error).__name__) from None
            return self._management_url

    def check(self) -> str:
        """Sign in, and return where."""
        self._azure.fetch(f"{self.management_url()}/.default")
        return f"to {urlsplit(self.management_url()).hostname}"

    def _find_cloud(self) -> str:
        client = self._ml_client
        if client is None:
            # The SDK takes seconds to import, and has nothing to add unless another cloud is set.
            if not {"AZUREML_CURRENT_CLOUD", "ARM_CLOUD_METADATA_URL"} & os.environ.keys():
                return _PUBLIC_CLOUD
            from azure.ai.ml import MLClient

            client = MLClient(self._azure.credentials()[0], "-", "-", "-", enable_telemetry=False)
        return _management_url_of(client)


class AzureConnection(Connection):
    def __init__(self, sign_in: SignIn) -> None:
        super().__init__(PLATFORM, sign_in.token, Budget(**BUDGET))
        self.sign_in = sign_in
        self.workspaces: dict[str, Mapping[str, Any]] = {}  # the settings of each, by its path in lower case
        self.identity_hosts: set[str] = set()  # the storage accounts that take no signed URL
        self.storage = Connection(blobs.SERVICE, sign_in.storage_token, Budget(5_000, 1_000))
        self.others = [self.storage]

    def pages(self, url: str, *, most: int = MOST_PAGES, **query: object) -> Iterator[Json]:
        # Microsoft's own clients send Run History its token under another name than the other services.
        names = ("$continuationtoken", "continuationToken")
        tokens = names if "/history/" in url else names[::-1]
        return linked_pages(self, url, most=most, tokens=tokens, **query)

    def advice(self, reply: Reply, reason: str, url: str) -> str:
        if _PRIVATE_LINK.search(reason):  # also with a 401 or a 502
            return _PRIVATE_ADVICE
        if reply.status_code == 401:
            return "Sign in again, to the tenant of the workspace."
        if reply.status_code != 403:
            return ""
        own = (
            settings for path, settings in list(self.workspaces.items()) if f"{path}/" in f"{url.lower()}/"
        )
        settings = next(own, {})
        is_private = str(settings.get("publicNetworkAccess")).lower() == "disabled"
        by_identity = str(settings.get("systemDatastoresAuthMode")).lower() not in ("none", "accesskey")
        if re.search(r"(?i)\bstorage|\bblob", reason) or (by_identity and "/artifact/" in url):
            return IDENTITY_ADVICE
        if is_private and not _ROLE.search(reason):
            return _PRIVATE_ADVICE
        return "Ask for the AzureML Data Scientist role on the workspace."


class _AboutToCall(BaseException):
    """Not an `Exception`, so that the SDK neither retries it nor reports it."""


def _management_url_of(ml_client: Any) -> str:
    """Return the client's cloud. It has no attribute for that, so a request is begun and intercepted."""

    def stop(request: Any) -> None:
        raise _AboutToCall(request.http_request.url)

    try:
        next(iter(ml_client.jobs.list(raw_request_hook=stop)), None)
    except _AboutToCall as call:
        return "{0.scheme}://{0.netloc}".format(urlsplit(call.args[0]))
    return _PUBLIC_CLOUD
