"""From the wall-clock times that NVFlare writes, which name no zone, to UTC."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import tzinfo

import polars as pl

from trainwatch_widgets.times import from_millis, to_millis

# Every zone's offset, and every moment at which one changes, is a multiple of this.
QUARTER_HOUR = 15 * 60_000


@dataclass(frozen=True)
class Clocks:
    """The server's zone (None for this machine's) and how many milliseconds each site is ahead."""

    zone: tzinfo | None = None
    ahead: Mapping[str, int] = field(default_factory=dict)
    _offsets: dict[int, int] = field(default_factory=dict, init=False, compare=False)

    def server_time(self, stamp: int) -> int:
        """Convert one reading of the server's wall clock."""
        return stamp - self._utc_offset(stamp // QUARTER_HOUR)

    def times(self, lines: pl.DataFrame, sites: Mapping[int, str]) -> pl.Series:
        """Convert the stamps of parsed lines. `sites` names the site of each log."""
        ahead = {log: self.ahead[site] for log, site in sites.items() if self.ahead.get(site)}
        wall = lines["stamp"]
        if ahead:
            wall = wall - lines["log"].replace_strict(ahead, default=0, return_dtype=pl.Int64)
        quarters = wall // QUARTER_HOUR
        offsets = {quarter: self._utc_offset(quarter) for quarter in quarters.unique()}
        converted = wall - quarters.replace_strict(offsets, return_dtype=pl.Int64)
        return lines["stamp"].zip_with(lines["zoned"], converted)

    def _utc_offset(self, quarter: int) -> int:
        if quarter not in self._offsets:
            stamp = quarter * QUARTER_HOUR
            wall = from_millis(stamp).replace(tzinfo=self.zone)
            self._offsets[quarter] = stamp - to_millis(wall if self.zone else wall.astimezone())
        return self._offsets[quarter]
