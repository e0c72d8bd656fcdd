"""Call ModelArts, with requests that Huawei's own library signs."""

import contextlib
import math
import time
from collections.abc import Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from trainwatch_widgets.errors import BadOptionError, MissingExtraError, TrainwatchError, in_python
from trainwatch_widgets.sources.cloud.connection import Connection, Reply, url_of
from trainwatch_widgets.sources.cloud.signing import check_secret
from trainwatch_widgets.sources.replies import Json

if TYPE_CHECKING:
    from requests import PreparedRequest

NAME = "ModelArts"
NO_LOG_YET = 409
LOG_DELETED = 410

_REFUSED_KEY_SECONDS = 60


class AccessKey:
    """Signs with the key that the credentials hold. The SDK's own chain would go on to a metadata address."""

    def __init__(self, credentials: Any, project_id: str) -> None:
        if credentials is not None and not (hasattr(credentials, "sign_request") and credentials.ak):
            raise BadOptionError("credentials= takes an access key, as in BasicCredentials(ak, sk).")
        self._credentials = credentials
        self._is_given = credentials is not None
        self._origin = "the credentials given"
        self._project_id = project_id

    @property
    def secrets(self) -> tuple[str | None, ...]:
        return tuple(getattr(self._credentials, name, None) for name in ("ak", "sk", "security_token"))

    @property
    def is_temporary(self) -> bool:
        return bool(self.secrets[-1])

    def describe(self) -> str:
        """Return where the key comes from, or raise if there is none."""
        self._load(again=True)
        return f"{'A temporary' if self.is_temporary else 'An'} access key from {self._origin}."

    def sign(self, request: "PreparedRequest", refused: "PreparedRequest | None") -> None:
        self._load(again=refused is not None)
        from huaweicloudsdkcore.sdk_request import SdkRequest

        url = urlsplit(request.url or "")
        unsigned = SdkRequest(
            method=request.method,
            host=url.netloc,
            resource_path=url.path,
            query_params=parse_qsl(url.query),
            header_params={"Content-Type": "application/json", "X-Project-Id": self._project_id},
            body=request.body,
        )
        request.headers.update(self._credentials.sign_request(unsigned).header_params)

    def _load(self, *, again: bool) -> None:
        if not self._credentials or (again and not self._is_given):
            self._find()
        ak, sk, token = self.secrets
        check_secret(f"The access key from {self._origin}", ak, sk, token or "-")

    def _find(self) -> None:
        try:
            from huaweicloudsdkcore.auth.provider import EnvCredentialProvider, ProfileCredentialProvider
        except ImportError:
            raise MissingExtraError("Signing in to ModelArts", "modelarts") from None
        providers = {"the environment": EnvCredentialProvider, "the profile": ProfileCredentialProvider}
        for origin, provider in providers.items():
            with contextlib.suppress(Exception):  # the error for a damaged profile quotes its lines
                if (found := provider("basic").get_credentials()).ak:
                    self._credentials = found.with_project_id(self._project_id)
                    self._origin = origin
                    return
        own = in_python("ModelArts(credentials=...)")
        raise TrainwatchError(
            "No access key for ModelArts was found. Set HUAWEICLOUD_SDK_AK and HUAWEICLOUD_SDK_SK, "
            f"put ak and sk under [basic] in ~/.huaweicloud/credentials, or pass {own}."
        )


class Api(Connection):
    """The training jobs of one project, whose address is `url`."""

    headers: Mapping[str, str] = {"X-Language": "en-us"}
    statuses: Mapping[str, int] = {  # all come with 400
        "ModelArts.2775": 404,
        "ModelArts.2818": NO_LOG_YET,
        "ModelArts.2819": LOG_DELETED,
    }
    noise = r'(?i)[, ]*canonical_?request:(?:\\.|[^"\\])*'  # the gateway quotes the headers that were signed
    allowed_skew = timedelta(minutes=15)

    def __init__(self, url: str, key: AccessKey) -> None:
        super().__init__(NAME, key)
        self.key = key
        self._url = url
        self._refusal: tuple[object, Reply] | None = None  # the key that last got a 401, and that reply
        self._refused_at = -math.inf

    def get(self, job_id: str, *path: str, **query: object) -> Json:
        return self.call(url_of(self._url, "training-jobs", job_id, *path), "GET", None, **query)

    def search_jobs(self, offset: int, limit: int) -> Json:
        body = {"offset": offset, "limit": limit, "sort_by": "create_time", "order": "desc"}
        return self.search(f"{self._url}/training-job-searches", body)

    def terminate(self, job_id: str) -> None:
        self.call(url_of(self._url, "training-jobs", job_id, "actions"), "POST", {"action_type": "terminate"})

    def secrets(self) -> tuple[str | None, ...]:
        return self.key.secrets

    def advice(self, reply: Reply, reason: str, url: str) -> str:
        if reply.status_code == 403:
            right = "to stop training jobs" if url.endswith("/actions") else "modelarts:trainJob:get and list"
            return f"Ask your IAM administrator for a policy that allows {right} in this project."
        if reply.status_code != 401:
            return ""
        if "reach the limit" in reason:
            return "Wrong signatures have locked the key for five minutes. Check the secret key."
        if self.key.is_temporary:
            return "The temporary key has probably expired. Get a new one, with its security token."
        return "Check the access key and its secret key, and that the project is of this region and account."

    def _send_once(self, request: "PreparedRequest", service: str) -> Reply:
        """A key that was refused is given a rest, as more than five wrong signatures in a row lock it."""
        secrets = self.key.secrets
        resting = time.monotonic() - self._refused_at < _REFUSED_KEY_SECONDS
        if resting and self._refusal and self._refusal[0] == secrets:
            return self._refusal[1]
        reply = super()._send_once(request, service)
        if reply.status_code == 401:
            self._refusal = secrets, reply
            self._refused_at = time.monotonic()
        return reply
