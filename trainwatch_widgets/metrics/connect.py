"""Choose the reader for a tracking URI, and decide whether it may have the user's credentials."""

import os
import sys
from urllib.parse import urlsplit

import requests

from trainwatch_widgets.errors import TrainwatchError
from trainwatch_widgets.metrics.base import Reader, Tracking, local_store
from trainwatch_widgets.metrics.client import ClientReader
from trainwatch_widgets.metrics.mlruns import MlrunsReader
from trainwatch_widgets.metrics.rest import RestReader
from trainwatch_widgets.metrics.sqlite import SqliteReader


def configured_tracking() -> Tracking | None:
    """MLflow's own setting. `mlflow.set_tracking_uri` can only have been called if MLflow is loaded."""
    mlflow = sys.modules.get("mlflow")
    is_set = getattr(mlflow, "is_tracking_uri_set", None)
    uri = (
        mlflow.get_tracking_uri() if mlflow and is_set and is_set() else os.environ.get("MLFLOW_TRACKING_URI")
    )
    return Tracking(uri.strip(), trusted=True) if uri and uri.strip() else None


def connect(tracking: Tracking) -> Reader:
    uri = tracking.uri
    if path := local_store(uri):
        is_database = uri.lower().startswith("sqlite") or path.is_file() or path.suffix in (".db", ".sqlite")
        return SqliteReader(path) if is_database else MlrunsReader(path)
    configured = configured_tracking()
    trusted = tracking.trusted or (configured is not None and _server(configured.uri) == _server(uri))
    hint = (
        "Only the job names it, so it gets none of your credentials. Pass it as tracking_uri if you trust it."
    )
    if urlsplit(uri).scheme not in ("http", "https"):
        if not trusted:
            raise TrainwatchError(f"the job's MLflow store is {uri}. {hint}")
        return ClientReader(uri)
    if not trusted:
        return RestReader(uri, _anonymous_session(uri), sign_in_hint=hint)
    return _signed_in(uri)


def _server(uri: str) -> tuple[str, str]:
    parts = urlsplit(uri)
    return parts.scheme, parts.netloc.lower() or parts.path


def _anonymous_session(uri: str) -> requests.Session:
    session, parts = requests.Session(), urlsplit(uri)
    if not parts.username:
        session.auth = lambda request: request  # without one, requests would look in ~/.netrc
    return session


def _signed_in(uri: str) -> Reader:
    from mlflow.utils.credentials import get_default_host_creds

    credentials, session = get_default_host_creds(uri), requests.Session()
    if credentials.auth or credentials.aws_sigv4:
        return ClientReader(uri)  # only MLflow knows how to run its sign-in plugins
    if credentials.username and credentials.password:
        session.auth = (credentials.username, credentials.password)
    elif credentials.token:
        session = _anonymous_session(uri)
        session.headers["Authorization"] = f"Bearer {credentials.token}"
    session.verify, session.cert = credentials.verify, credentials.client_cert_path
    hint = "Set MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."
    return RestReader(uri, session, sign_in_hint=hint)
