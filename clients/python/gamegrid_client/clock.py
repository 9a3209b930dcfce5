"""Relates the local clock to the world's ticks. Times are in seconds, and ticks have fractions."""

import math
import statistics
from collections import deque


class Clock:
    def __init__(self) -> None:
        self.tick_rate = 20
        self._round_trips: deque[float] = deque(maxlen=_ROUND_TRIP_SAMPLES)
        # The tick at time 0, on the line through the arrivals of updates.
        self._origin = -math.inf
        self._latest_tick = 0

    @property
    def round_trip(self) -> float:
        return statistics.median_low(self._round_trips or [0.0])

    def note_round_trip(self, seconds: float) -> None:
        self._round_trips.append(max(seconds, 0))

    def note_update(self, tick: int, now: float) -> None:
        origin = tick - now * self.tick_rate
        error = origin - self._origin
        if abs(error) > _RESET_TICKS:
            self._origin = origin
        else:
            self._origin += _WEIGHT * min(max(error, -1), 1)
        self._latest_tick = tick

    def render_tick(self, now: float) -> float:
        """The tick to draw others at."""
        return max(self._newest_tick(now) - _RENDER_DELAY_TICKS, 0)

    def input_tick(self, now: float) -> int:
        """The first tick that an input sent now can reach."""
        return int(self._newest_tick(now) + self.round_trip * self.tick_rate) + 1

    def _newest_tick(self, now: float) -> float:
        on_line = max(self._origin + now * self.tick_rate, 0)
        return min(on_line, self._latest_tick + _MAX_LEAD_TICKS)


_ROUND_TRIP_SAMPLES = 5
_RENDER_DELAY_TICKS = 2
# An update further off the line means a pause or a jump, and not jitter.
_RESET_TICKS = 6
_WEIGHT = 0.05
# The clock stops this far past the last update.
_MAX_LEAD_TICKS = 5
