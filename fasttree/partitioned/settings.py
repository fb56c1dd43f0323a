"""Choices that change the time, the memory and the bytes sent, never the tree."""

DRIVER_ROWS = 1 << 20  # see `room.driver_rows`
BUCKET_ROWS = 1 << 21  # that a worker sorts at once

MAX_BINS = 255  # with the bin for missing values, a cell's bin takes one byte
ROUND_SUMS = 1 << 21  # in one answer of a worker, at 8 bytes each; further nodes wait their turn
ROUND_NODES = 1024  # likewise; each has a search of its own on the driver
KEPT_SUMS = 1 << 22  # in the histograms that the driver keeps, to subtract a child's from
# A node with up to this many unresolved rows fetches their values, which saves rounds of slices.
FETCH_ROWS = 2048

# Trees share the passes until their rows' positions take as much room as the table, or this,
MIN_WAVE_BYTES = 1 << 28
WAVE_NODES = 1 << 21  # or until they could have so many nodes, which the driver must hold.
