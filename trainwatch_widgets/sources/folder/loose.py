"""Logs that someone gathered into a folder, with no layout to go by but their names and first lines."""

import re
from collections.abc import Iterator
from pathlib import Path

from trainwatch_widgets.errors import TrainwatchError
from trainwatch_widgets.model import SERVER
from trainwatch_widgets.sources.folder.layout import TWINS, Layout, main_log, writer_of
from trainwatch_widgets.sources.folder.places import Directory, subfolders

_MAX_FOLDERS, _MAX_DEPTH = 5_000, 3
_LOG_NAME = re.compile(r"(?i).*\.(?:log|out|err)|.*(?<![a-z])log(?![a-z]).*\.txt|std(?:out|err)(?:\.txt)?")
_NOT_A_LOG = re.compile(r"(?i)readme|license|notes|requirements|constraints")
_FILLER = re.compile(r"(?i)(?:^|[-_. ])(?:\d\d_driver_log|std_log|logs?|stdout|stderr)(?=$|[-_. ])")
_LOG_FOLDERS = {"log", "logs", "user_logs", "azureml-logs"}
_OTHER_FOLDERS = {"local", "startup", "mlruns", "node_modules", "site-packages", "system_logs"}


def add_loose_logs(layout: Layout) -> None:
    """Add every log under the root. A site is a subfolder, or a file that lies in the root itself."""
    for visited, (folder, name) in enumerate(_log_files(layout.root, layout.root)):
        if visited > _MAX_FOLDERS:
            raise TrainwatchError(f"{layout.root} is too large to be one run. Name the run's own folder.")
        if name:
            add_loose_log(layout, folder / name)


def add_loose_log(layout: Layout, path: Path) -> None:
    relative, place = path.relative_to(layout.root), Directory(path.parent)
    owners = [part for part in relative.parts[:-1] if part.lower() not in _LOG_FOLDERS]
    named = owners[0].removeprefix("app_") if owners else _FILLER.sub("", path.stem).strip("-_. ")
    try:
        writer = SERVER if named.lower() == SERVER else writer_of(place.file(path.name))
    except PermissionError:
        writer = None
    # A client's name for itself beats a file's, but a folder was named after its site on purpose.
    site = (named if owners and writer != SERVER else writer) or named or layout.root.name
    layout.add_log(site, relative.as_posix(), place, path.name)


def _log_files(folder: Path, root: Path) -> Iterator[tuple[Path, str | None]]:
    """Yield each folder once with None, then with the name of each log in it."""
    yield folder, None
    place, depth = Directory(folder), len(folder.relative_to(root).parts)
    try:
        main, names = main_log(place), place.names()
    except PermissionError:
        yield folder, TWINS[0]  # so that the site is listed, with the reason it has no log
        return
    if main:
        yield folder, main
    if main and depth:
        return
    for name in names:
        plain_text = depth == 0 and name.lower().endswith(".txt") and not _NOT_A_LOG.match(name)
        ours = name.lower() in TWINS or name.startswith(".") or name == "audit.log"
        if (_LOG_NAME.fullmatch(name) or plain_text) and not ours and place.file(name):
            yield folder, name
    if depth < _MAX_DEPTH:
        for child in subfolders(folder):
            if child.name not in _OTHER_FOLDERS:
                yield from _log_files(child, root)
