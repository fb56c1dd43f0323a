"""Whether a column has moved: each share that its profile holds, against that in the new rows."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from fasttree._types import Floats
from fasttree.models.profile import Profile
from fasttree.schema.columns import Column

# Cohen's h, the change in 2 asin(sqrt(share)): from 50% to 60%, from 5% to 10%, or from 0 to 1%.
# Less is not worth telling, however many rows prove it.
MIN_SIZE = 0.2
FALSE_ALARMS = 0.05  # at most, over all shares of all columns

Subject = Literal["missing", "below", "above", "level", "rarer levels"]


class Shift(NamedTuple):
    """The rows that are missing, or lie below or above a value, or have a level."""

    subject: Subject
    value: float
    n_before: float
    of_before: int  # rows; for "below" and "above", those with a value
    n_now: float
    of_now: int

    @property
    def before(self) -> float:
        return self.n_before / self.of_before

    @property
    def now(self) -> float:
        return self.n_now / self.of_now

    @property
    def size(self) -> float:
        return 2 * abs(math.asin(math.sqrt(self.now)) - math.asin(math.sqrt(self.before)))

    @property
    def surprise(self) -> float:
        """The log likelihood ratio. If nothing has moved, it passes x with a chance under 2/e^x."""
        pooled = (self.n_before + self.n_now) / (self.of_before + self.of_now)
        return sum(
            count * math.log(count / (total * share))
            for held, total in (self[2:4], self[4:6])
            for count, share in ((held, pooled), (total - held, 1 - pooled))
            if count > 0
        )

    def allowing(self, slack: float) -> "Shift":
        """As if the share had moved so much less."""
        moved = math.copysign(max(abs(self.now - self.before) - slack, 0), self.now - self.before)
        return self._replace(n_now=min(max(self.before + moved, 0), 1) * self.of_now)


def largest_shift(
    profile: Profile, index: int, column: Column, cells: Floats, n_compared: int
) -> Shift | None:
    """Of those that chance cannot explain. `n_compared` columns share the risk of a false alarm."""
    shifts = list(_shifts(profile, index, column, cells))
    needed = math.log(len(shifts) * n_compared / FALSE_ALARMS)
    # New rows bring new levels, about as often as a training row's level was its own (Good-Turing).
    slack = min(profile.n_alone[index] / profile.n_sampled, len(column.levels) / profile.n_rows)
    allowed = {shift: shift.allowing(slack) for shift in shifts}
    sure = [s for s, least in allowed.items() if least.size >= MIN_SIZE and least.surprise > needed]
    # Of equal ones, that which has grown says more.
    return max(
        sure, key=lambda shift: (round(shift.size, 9), shift.now > shift.before), default=None
    )


def _shifts(profile: Profile, index: int, column: Column, cells: Floats) -> Iterator[Shift]:
    present, n_sampled = np.sort(cells[~np.isnan(cells)]), profile.n_sampled
    n_before, n_now = int(profile.n_present[index]), len(present)
    yield Shift(
        "missing", math.nan, n_sampled - n_before, n_sampled, len(cells) - n_now, len(cells)
    )
    if not (n_before and n_now):
        return
    values, firsts = np.unique(profile.quantiles[index], return_index=True)
    before = profile.counts[index, :-2].reshape(-1, 2)[firsts].tolist()
    now = np.transpose(
        [present.searchsorted(values), present.searchsorted(values, "right")]
    ).tolist()
    if column.kind != "categorical":
        for value, old, new in zip(values.tolist(), before, now, strict=True):
            yield Shift("below", value, old[0], n_before, new[0], n_now)
            yield Shift("above", value, n_before - old[1], n_before, n_now - new[1], n_now)
        return
    for value, old, new in zip(values.tolist(), before, now, strict=True):
        n_before, n_now = n_before - (old[1] - old[0]), n_now - (new[1] - new[0])
        yield Shift("level", value, max(old[1] - old[0], 0), n_sampled, new[1] - new[0], len(cells))
    yield Shift(
        "rarer levels", math.nan, min(max(n_before, 0), n_sampled), n_sampled, n_now, len(cells)
    )
