"""A signal ends the command even if its first exception is dropped."""

import signal
import time
from contextlib import suppress

import pytest

from fasttree.cli.signals import Stopped, raising_on_signals


def drop_a_signal():
    with suppress(Stopped):
        signal.raise_signal(signal.SIGTERM)


def test_a_dropped_signal_is_repeated():
    steps = []

    def work():
        with raising_on_signals():
            drop_a_signal()
            for step in range(2000):
                steps.append(step)
                time.sleep(0.01)

    with pytest.raises(Stopped) as stop:
        work()
    assert stop.value.signal_number == signal.SIGTERM
    assert len(steps) < 2000


def test_a_signal_dropped_at_the_very_end_still_counts():
    with pytest.raises(Stopped), raising_on_signals():
        drop_a_signal()


def test_slow_cleaning_up_is_not_interrupted():
    cleaned = []

    def work():
        with raising_on_signals():
            try:
                signal.raise_signal(signal.SIGTERM)
            finally:
                time.sleep(0.8)
                cleaned.append(True)

    with pytest.raises(Stopped):
        work()
    assert cleaned
