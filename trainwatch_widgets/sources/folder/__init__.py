"""Runs whose files are on a disk that this machine can read."""

from trainwatch_widgets.sources.folder.source import Folder

__all__ = ["Folder"]
