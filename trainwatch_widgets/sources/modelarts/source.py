"""The `ModelArts` source."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from trainwatch_widgets import wording
from trainwatch_widgets.errors import BadOptionError, BadValueError
from trainwatch_widgets.sources.base import Check
from trainwatch_widgets.sources.cloud.listing import cached_lister
from trainwatch_widgets.sources.cloud.options import matching
from trainwatch_widgets.sources.listing import Lister
from trainwatch_widgets.sources.modelarts.api import AccessKey, Api
from trainwatch_widgets.sources.modelarts.listing import list_rows, with_attempts
from trainwatch_widgets.sources.modelarts.run import ModelArtsRun
from trainwatch_widgets.sources.replies import link, number

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


class ModelArts:
    """Training jobs on Huawei Cloud's ModelArts. A job's tasks are its sites.

    Parameters
    ----------
    region, project_id
        Such as ``"cn-north-4"``, and that region's project id under My Credentials in the console.
    credentials
        The SDK's ``BasicCredentials`` with an access key. By default the key in the SDK's environment
        variables, or else in its profile.
    endpoint
        The service's address, if that is not ``https://modelarts.REGION.myhuaweicloud.com``.
    """

    def __init__(
        self, region: str, project_id: str, *, credentials: Any = None, endpoint: str | None = None
    ) -> None:
        problem = "is not an id. Copy it from My Credentials in the console."
        self._region = matching("region", region, _ID.pattern, problem)
        self._project_id = matching("project_id", project_id, _ID.pattern, problem)
        if endpoint is not None and not (link(endpoint) and endpoint.startswith("https://")):
            raise BadValueError("endpoint", endpoint, "is not an https:// address.")
        address = (endpoint or f"https://modelarts.{region}.myhuaweicloud.com").rstrip("/")
        self._api = Api(f"{address}/v2/{project_id}", AccessKey(credentials, project_id))

    def __repr__(self) -> str:
        return f"ModelArts({self._region!r}, {self._project_id!r})"

    def _open(self, run_id: str | None) -> ModelArtsRun:
        if not (run_id and _ID.fullmatch(run_id)):
            raise BadOptionError("Name a ModelArts training job by its id, which the fleet lists.")
        return ModelArtsRun(self._api, run_id)

    def _lister(self) -> Lister:
        api = self._api
        return cached_lister(api, partial(list_rows, api), self._open, whole_row=partial(with_attempts, api))

    def _checks(self, run_id: str | None) -> Iterator[Check]:
        yield "sign-in", self._api.key.describe
        yield "project", self._count_jobs

    def _count_jobs(self) -> str:
        total = number(self._api.search_jobs(0, 1).get("total"))
        jobs = "its jobs" if total is None else wording.count(int(total), "job")
        return f"ModelArts in {self._region} accepts the key, and lists {jobs}."


def from_flag(value: str) -> ModelArts:
    """Return the source that `--modelarts REGION/PROJECT_ID` names."""
    region, _, project_id = value.partition("/")
    if not (_ID.fullmatch(region) and _ID.fullmatch(project_id)):
        raise BadValueError("modelarts", value, "is not REGION/PROJECT_ID.")
    return ModelArts(region, project_id)
