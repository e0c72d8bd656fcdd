"""What trainwatch raises on purpose. Users need to catch only `TrainwatchError`."""


class TrainwatchError(Exception):
    """Something could not be read or understood. The message says what, and what to do about it."""


class RunNotThereError(TrainwatchError):
    """The place of the run is known but holds nothing yet, so it is worth waiting."""


class NoStoreError(TrainwatchError):
    """A tracking URI names a file or folder that does not exist."""


class BadOptionError(TrainwatchError, ValueError):
    """An argument cannot be used."""


class WaitTimeoutError(TrainwatchError, TimeoutError):
    """The run was not over in the time allowed."""
