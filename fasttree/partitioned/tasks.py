"""Running a function on each partition, on the worker that holds it.

Every result comes from a pure task, and nothing is scattered. So Dask can make a result again if
its worker dies.
"""

import uuid
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from operator import getitem
from typing import Any, TypeVar

from fasttree._extras import require
from fasttree._wording import names_flags, naming_flags
from fasttree.partitioned.stored import use_folder

Future = Any
Graph = dict[Hashable, Any]
Answer = TypeVar("Answer")

UNKNOWN_MEMORY = 4e9  # of a worker that has no limit
_PARTITIONS_PER_TASK = 8  # a task that waits for another loses some milliseconds
_WORTH_MOVING = 0.98  # of a worker's rows, that the one which takes a partition must stay below


def current_client() -> Any:
    try:
        return require("distributed", "dask").get_client()
    except ValueError:
        raise ValueError(
            "a partitioned table needs a Dask cluster, and there is no current client: start one "
            "with dask.distributed.Client(), or load the table into memory with compute()"
        ) from None


class _Opaque:
    """A value that Dask passes on as it is, without searching it for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __dask_tokenize__(self) -> int:
        """Dask would hash all of it, though each task has a name of its own."""
        return id(self)


class Tasks:
    """`anchors` has the cells of each partition, which show where the partition is."""

    def __init__(self, client: Any, anchors: Sequence[Future] = ()) -> None:
        self.client, self.anchors = client, anchors

    def submit(self, function: Callable[..., Any], calls: Iterable[Sequence[Any]]) -> list[Future]:
        """A task for each list of arguments, wherever Dask likes. Futures stand for results."""
        graph = _graph(function, calls)
        return self._run(graph, list(graph))

    def each(
        self,
        function: Callable[..., Any],
        calls: Sequence[Sequence[Any]],
        partitions: Sequence[int] | None = None,
        homes: Sequence[str | None] = (),
    ) -> list[Future]:
        """A task for each list of arguments, beside its partition: by default one for each."""
        homes, graph = homes or self.homes(), _graph(function, calls)
        places = homes if partitions is None else [homes[index] for index in partitions]
        graphs: defaultdict[str | None, Graph] = defaultdict(dict)
        for home, (key, task) in zip(places, graph.items(), strict=True):
            graphs[home][key] = task
        futures: Graph = {}
        for home, own in graphs.items():
            futures.update(zip(own, self._run(own, list(own), home), strict=True))
        return [futures[key] for key in graph]

    def divide(self, wholes: list[Future], n_items: int) -> list[list[Future]]:
        """The items of each partition's result as results of their own."""
        calls = [(whole, index) for whole in wholes for index in range(n_items)]
        items = self.each(getitem, calls, [at // n_items for at in range(len(calls))])
        return [items[start : start + n_items] for start in range(0, len(items), n_items)]

    def total(
        self,
        function: Callable[..., Answer],
        calls: Sequence[Sequence[Any]],
        add: Callable[[Answer, Answer], Answer],
    ) -> Answer:
        """The sum of all partitions' answers. Each worker thread sends only the sum of its own.

        `add` may change its second argument.
        """
        from dask.task_spec import TaskRef

        by_home, n_threads, name = defaultdict(list), self.client.nthreads(), _name(function)
        for home, arguments in zip(self.homes(), calls, strict=True):
            by_home[home].append(arguments)
        futures, numbers = [], count()
        for home, own in by_home.items():
            graph: Graph = {}
            ends: list[Hashable] = []
            n_chains, step = n_threads.get(home, 1), _PARTITIONS_PER_TASK if home else 1
            for chain in filter(None, (own[thread::n_chains] for thread in range(n_chains))):
                so_far = None
                for start in range(0, len(chain), step):
                    key, group = (name, next(numbers)), chain[start : start + step]
                    arguments = [each for call in group for each in call]
                    head = _add_answers, add, so_far, function, len(group[0])
                    graph[key], so_far = _task(key, *head, *arguments), TaskRef(key)
                ends.append(key)
            futures += self._run(graph, ends, home)
        total = self.fetch(futures[:1])[0]
        for future in futures[1:]:
            total = add(total, self.fetch([future])[0])
        return total

    def share(self, value: Any) -> Future:
        """A value that many tasks need, and that each worker fetches once."""
        from distributed.protocol import pickle

        return self.submit(pickle.loads, [[pickle.dumps(value)]])[0]  # the scheduler keeps bytes

    def fetch(self, futures: Sequence[Future]) -> list[Any]:
        from distributed import KilledWorker

        try:
            return self.client.gather(list(futures))
        except KilledWorker as error:
            raise RuntimeError(
                "Dask's workers died again and again on one task, most likely for lack of memory; "
                "give them more memory, or make the partitions smaller"
            ) from error

    def wait(self, futures: Sequence[Future]) -> None:
        """Any error is raised where their results are used."""
        from distributed import wait

        wait(futures)

    def completed(self, futures: Sequence[Future]) -> Iterator[tuple[int, Any]]:
        """Each future's index and result, as they come."""
        from distributed import as_completed

        indexes = {future.key: index for index, future in enumerate(futures)}
        for future in as_completed(futures, loop=self.client.loop):
            yield indexes[future.key], self.fetch([future])[0]

    def thread_memory(self) -> list[float]:
        """Each worker thread's share of its worker's memory limit."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        return [
            (each["memory_limit"] or UNKNOWN_MEMORY) / each["nthreads"]
            for each in workers
            for _ in range(each["nthreads"])
        ] or [UNKNOWN_MEMORY]

    @cached_property
    def n_threads(self) -> int:
        return len(self.thread_memory())

    def homes(self) -> list[str | None]:
        """Each partition's worker, or None while it is being made again."""
        if self.client.status != "running":
            raise RuntimeError(
                "this needs rows that are held by a Dask cluster, and its client is closed; ask "
                "for it before the client closes"
            )
        holders = self.client.who_has(list(self.anchors))
        return [min(holders.get(anchor.key, ()), default=None) for anchor in self.anchors]

    def even_homes(self, sizes: Sequence[int]) -> list[str | None]:
        """With as few moves as even out the threads' rows. Every pass waits for the slowest."""
        homes, n_threads = self.homes(), self.client.nthreads()
        loads = dict.fromkeys(n_threads, 0.0)
        for home, size in zip(homes, sizes, strict=True):
            if home in loads:
                loads[home] += size / n_threads[home]
        mean = sum(sizes) / max(1, sum(n_threads.values()))
        for index in sorted(range(len(sizes)), key=lambda index: -sizes[index]):
            if (old := homes[index]) in loads and loads[old] > mean:
                new = min(loads, key=loads.__getitem__)
                if loads[new] + sizes[index] / n_threads[new] < loads[old] * _WORTH_MOVING:
                    loads[old] -= sizes[index] / n_threads[old]
                    loads[new] += sizes[index] / n_threads[new]
                    homes[index] = new
        return homes

    def _run(self, graph: Graph, keys: list[Hashable], worker: str | None = None) -> list[Future]:
        place = {} if worker is None else {"workers": [worker], "allow_other_workers": True}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # scattered data can be lost
            return self.client.get(graph, keys, sync=False, **place)


def settle_in_worker() -> None:
    """A task calls it before it stores anything."""
    from distributed import get_worker

    worker = get_worker()
    memory = worker.memory_manager
    spills = bool(memory.memory_limit and memory.memory_target_fraction)
    use_folder(worker.local_directory, memory.memory_limit or UNKNOWN_MEMORY, spills)


def packed(items: Sequence[Any], size: Callable[[Any], int], most: int) -> Iterator[list[Any]]:
    """Runs of items whose sizes add up to `most` at most, or else single items."""
    run: list[Any] = []
    total = 0
    for item in items:
        if run and total + size(item) > most:
            yield run
            run, total = [], 0
        run.append(item)
        total += size(item)
    if run:
        yield run


def _graph(function: Callable[..., Any], calls: Iterable[Sequence[Any]]) -> Graph:
    name = _name(function)
    return {(name, i): _task((name, i), function, *each) for i, each in enumerate(calls)}


def _task(key: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    from dask.task_spec import Task, TaskRef

    results = {at: each for at, each in enumerate(arguments) if isinstance(each, TaskRef)}
    plain = [None if at in results else each for at, each in enumerate(arguments)]
    call = _Opaque((names_flags(), function, plain, list(results)))
    return Task(key, _call, call, *results.values())


def _call(call: _Opaque, *results: Any) -> Any:
    """A worker words its messages as the driver does."""
    uses_flags, function, plain, places = call.value
    given = dict(zip(places, results, strict=True))
    settle_in_worker()
    with naming_flags(uses_flags):
        return function(*(given.get(at, each) for at, each in enumerate(plain)))


def _name(function: Callable[..., Any]) -> str:
    """Dask's dashboard shows the first part, and learns the tasks' duration by it."""
    label = getattr(function, "__name__", "constant").strip("_")
    return f"fasttree_{label}-{uuid.uuid4().hex}"


def _add_answers(
    add: Callable[[Answer, Answer], Answer],
    so_far: Answer | None,
    function: Callable[..., Answer],
    n_each: int,
    *arguments: Any,
) -> Answer | None:
    """`arguments` are those of one call after another."""
    for start in range(0, len(arguments), n_each):
        answer = function(*arguments[start : start + n_each])
        so_far = answer if so_far is None else add(so_far, answer)
    return so_far
