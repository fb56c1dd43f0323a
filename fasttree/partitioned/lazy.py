"""Calls that a worker carries out later, whose arguments may be other calls or tasks' results."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fasttree.partitioned.tasks import Future


class Call:
    """`futures` are all that it needs, by a token. They stay behind when it is sent."""

    __slots__ = ("arguments", "function", "futures")

    def __init__(self, function: Callable[..., Any] | None, *arguments: Any) -> None:
        self.function, self.arguments, self.futures = function, arguments, futures_of(arguments)

    @classmethod
    def result_of(cls, future: Future) -> "Call":
        call = cls(None, id(future))
        call.futures = {id(future): future}
        return call

    @classmethod
    def stored_in(cls, future: Future, name: Hashable) -> "Call":
        """An array of a task's `Stored`."""
        return cls(_stored_array, cls.result_of(future), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Call, (self.function, *self.arguments)


def futures_of(calls: Iterable[Any]) -> dict[int, Future]:
    futures: dict[int, Future] = {}
    for call in calls:
        if type(call) is Call:
            futures |= call.futures
    return futures


def carry_out(
    finish: Callable[[Iterable[Any]], Any],
    calls: Sequence[Call],
    tokens: Sequence[int],
    *results: Any,
) -> Any:
    """The task: `finish` of the calls' values, which are made one at a time."""
    by_token = dict(zip(tokens, results, strict=True))
    with np.errstate(all="ignore"):  # the driver's own state does not reach here
        return finish(_value(call, by_token, {}) for call in calls)


def arguments_for(finish: Callable[[Iterable[Any]], Any], calls: Sequence[Call]) -> tuple[Any, ...]:
    """Those of `carry_out`."""
    futures = futures_of(calls)
    return finish, calls, list(futures), *futures.values()


def only(values: Iterable[Any]) -> Any:
    (value,) = values
    return value


def _value(call: Any, results: Mapping[int, Any], known: dict[int, Any]) -> Any:
    if type(call) is not Call:
        return call
    if call.function is None:
        return results[call.arguments[0]]
    if id(call) not in known:
        known[id(call)] = call.function(*(_value(each, results, known) for each in call.arguments))
    return known[id(call)]


def _stored_array(stored: Any, name: Hashable) -> Any:
    return stored.get()[name]
