"""What the user has told NVFlare's own command line, read without importing NVFlare."""

import os
from pathlib import Path

from trainwatch_widgets.sources.job_config import read_settings

_DEFAULT_POC_WORKSPACE = "/tmp/nvflare/poc"


def poc_workspace() -> Path | None:
    """The workspace of `nvflare poc`, if there is one."""
    named = os.environ.get("NVFLARE_POC_WORKSPACE") or _configured() or _DEFAULT_POC_WORKSPACE
    path = Path(named).expanduser()
    return path if path.is_dir() else None


def _configured() -> str | None:
    file = Path.home() / ".nvflare" / "config.conf"
    settings = read_settings(str(file), file.read_bytes()) if file.is_file() else {}
    for section, key in (("poc", "workspace"), ("poc_workspace", "path")):  # the new spelling, and the old
        values = settings.get(section)
        if isinstance(values, dict) and isinstance(path := dict.get(values, key), str):
            return path
    return None
