"""Do all that can be done to new lines without knowing the run's course, for a long log on other cores."""

import itertools
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from functools import partial

from trainwatch_widgets.errands import Errands
from trainwatch_widgets.insight.causes.matching import Matcher
from trainwatch_widgets.insight.progress import with_remarks
from trainwatch_widgets.logs.parse import Carry, Parsed, Piece, parse
from trainwatch_widgets.model import SERVER
from trainwatch_widgets.sources.base import Log

_WORTH_TWO_THREADS = 6 * 2**20  # bytes


class Parser:
    """Its tables are those of `parse`, with what a line `said` of the job, and the `entry` of its rule."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher, self._errands = matcher, Errands(2)
        self._carries: dict[int, Carry] = {}
        self._under_way: list[Future[Parsed]] = []

    @property
    def busy(self) -> bool:
        return bool(self._under_way)

    def lines(self, pieces: Sequence[Piece], logs: Mapping[int, Log], *, later: bool) -> list[Parsed]:
        """Return the lines that are ready. Those of pieces for `later` come with the next call."""
        under_way, self._under_way = self._under_way, []
        ready = [self._handed_on(part.result()) for part in under_way]
        if pieces and later:
            self._under_way = [
                self._errands.start(partial(self._parse, some, logs)) for some in _halves(pieces)
            ]
        elif pieces:
            ready.append(self._handed_on(self._parse(pieces, logs)))
        return ready

    def unfinished(self, pieces: Sequence[Piece], logs: Mapping[int, Log]) -> Parsed:
        """These hand nothing on, as they come again when they are whole."""
        return self._parse(pieces, logs)

    def _parse(self, pieces: Sequence[Piece], logs: Mapping[int, Log]) -> Parsed:
        lines, index, carries = parse(pieces, self._carries)
        servers = [number for number, log in logs.items() if log.site == SERVER]
        remarked = with_remarks(lines, index, [number for number in servers if not logs[number].shared])
        return Parsed(remarked.with_columns(self._matcher.classify(lines, servers)), index, carries)

    def _handed_on(self, parsed: Parsed) -> Parsed:
        self._carries = {**self._carries, **parsed.carries}
        return parsed


def _halves(pieces: Sequence[Piece]) -> list[Sequence[Piece]]:
    sizes = list(itertools.accumulate(piece.text.size for piece in pieces))
    if len(pieces) < 2 or sizes[-1] <= _WORTH_TWO_THREADS:
        return [pieces]
    half = min(range(1, len(pieces)), key=lambda count: abs(2 * sizes[count - 1] - sizes[-1]))
    return [pieces[:half], pieces[half:]]
